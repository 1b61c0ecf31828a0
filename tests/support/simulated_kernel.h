#pragma once

#include "client/child_process.h"
#include "system/kernel.h"

#include <functional>
#include <map>
#include <mutex>
#include <unistd.h>

namespace coreshield {

/// Four CPUs under Linux 6.12's cpuset rules, as files in a temporary folder. It stands in for the
/// kernel while it lives. Each task is a real, sleeping process, so that it has a pidfd.
///
/// A test that runs as root becomes the user "nobody" for good, so that no mistake can change the
/// real machine. It also means that no eBPF program loads.
class SimulatedKernel final : public Kernel {
public:
    /// Thrown from beforeChange, it passes every handler in the product, as SIGKILL does.
    struct Kill {};

    struct Task {
        std::string name;
        std::string cgroup = "/user.slice/session-1.scope";
        Uid uid = getuid();
        CpuSet asked{0, 1, 2, 3};
        bool isSetuid = false;
        bool hasReservation = false; // As under SCHED_DEADLINE, it may not give up CPUs.
    };

    SimulatedKernel();
    SimulatedKernel(const SimulatedKernel&) = delete;
    SimulatedKernel& operator=(const SimulatedKernel&) = delete;
    ~SimulatedKernel() override;

    Pid start(const Task& task);
    void end(Pid pid);
    /// The file that tasks of this name run.
    std::string program(const std::string& name) const;
    /// Replaces a file below the root.
    void put(const Path& file, std::string_view text) const;
    /// The CPUs that a task may run on, as a list.
    std::string maskOf(Pid pid) const;
    /// Every cgroup, mask and setting, one to a line.
    std::string state() const;

    void write(const Path& file, std::string_view value) override;
    bool makeCgroup(const Path& folder) override;
    bool removeCgroup(const Path& folder) override;
    std::optional<CpuSet> affinityOf(Pid tid) const override;
    bool setAffinity(Pid tid, const CpuSet& cpus) override;

    std::function<void()> beforeChange = [] {};

private:
    struct Cgroup {
        CpuSet cpus;
        CpuSet exclusive;
        std::string partition = "member";
        bool hasController = false;
        bool isThreaded = false;
    };

    void add(Pid pid, const Task& task);
    void change(const std::string& path, const std::string& file, const std::string& value);
    bool hasCpuset(const std::string& path) const;
    CpuSet claimedBy(const std::string& path) const;
    CpuSet heldBy(const std::string& path) const;
    CpuSet effective(const std::string& path) const;
    std::string domainOf(std::string path) const;
    std::map<Path, std::string> files() const;
    void publish();

    mutable std::recursive_mutex mutex_;
    std::map<std::string, Cgroup> cgroups_{{"/", {}}};
    std::map<Pid, Task> tasks_;
    std::map<Pid, ChildProcess> children_;
    std::map<Path, std::string> published_;
    unsigned removals_ = 0;
};

} // namespace coreshield
