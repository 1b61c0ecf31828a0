// Who relies on some CPUs, and would lose them to a protection.
#pragma once

#include "client/protect_and_admit.h"
#include "model/status.h"

namespace coreshield {

/// A process, or one thread of it, that is pinned to nothing but the CPUs in question.
struct PinnedTask {
    static void fields(auto& self, auto&& visit) {
        visit("pid", self.pid);
        visit("tid", self.tid);
        visit("name", self.name);
        visit("cpus", self.cpus);
    }

    /// "jackd (PID 700)" or "audio (thread 704 of PID 700)"
    std::string label() const { return taskLabel(name, {pid, tid}); }
    ProtectJob::Workload asWorkload() const { return {cpus, WorkloadName::of({pid, tid})}; }
    /// The command that admits it.
    std::string admitLine() const;

    Pid pid = 0;
    Pid tid = 0; // 0 for the whole process.
    std::string name;
    CpuSet cpus;
};

struct AffectedPrograms {
    /// With `keepsPinned`, what is pinned there will be admitted, and so loses nothing.
    static AffectedPrograms find(const CpuSet& cpus, bool keepsPinned = false);

    std::vector<PinnedTask> pinned;
    /// Services, containers and VMs that were given any of the CPUs, running or not.
    std::vector<Note> warnings;
};

/// "service", "container" or "vm"; empty for any other program.
std::string_view kindOfTenant(std::string_view unitPath, std::string_view processName);

} // namespace coreshield
