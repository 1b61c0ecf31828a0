#pragma once

#include "helper/ebpf/tracer.h"
#include "helper/ebpf/unhooked_sources.h"
#include "system/cgroups.h"
#include "system/machine.h"

#include <set>

namespace coreshield {

/// What one subscriber watches.
struct Subscription {
    bool operator==(const Subscription&) const = default;

    CpuSet cpus;
    Pid workload = 0; // 0: whatever is admitted.
    std::optional<TraceOptions> trace;
    bool vms = false; // Whether it wants their exits.
};

/// What the monitor must know of the protections.
struct Admitted {
    std::map<Cpu, std::uint64_t> protections;     // An ID for each protected CPU's.
    std::map<std::uint64_t, std::string> cgroups; // Of the workloads, by their ID.
};

/// Steers the monitor programs and reads them. Nothing here interrupts a watched CPU.
class Monitor {
public:
    /// How many different processes can be picked as workloads at once.
    static constexpr std::size_t maxPickedWorkloads = CS_MAX_WORKLOADS - 1;

    struct Reading {
        std::uint64_t monotonicNs = 0;
        std::uint64_t missedRuns = 0;
        std::map<Cpu, CpuReading> cpus;
        Tracer::Reading trace;
    };

    explicit Monitor(std::uint32_t ringKib);

    /// Readings that are not taken first go to the new subscriptions.
    void configure(const std::vector<Subscription>& subscriptions, const Admitted& admitted,
                   bool protecting);
    /// Spares configure() its slow part, which would count in a new tracer's totals but not its
    /// trace.
    void prepareToTrace(const CpuSet& cpus);
    /// What happened since the last call. `isLast` says that a subscription is about to change.
    Reading read(bool isLast);
    /// One subscriber's part of the latest reading. Its rows are not tidied.
    Sample view(const Reading& reading, const Subscription& subscription);

    /// What the present subscribers have to do without.
    std::vector<Note> shortcomings() const;
    /// What the kernel has refused, whether or not anyone needs it now.
    std::vector<Note> refusals() const;

private:
    struct Watched {
        CpuLedger ledger;
        std::optional<ThreadId> firstRunning; // Until the first switch; TID 0 is idle.
        bool hasBeenRead = false;
    };

    /// Empty if that workload is not in use on the CPU.
    std::optional<std::size_t> workloadIndex(Cpu cpu, Pid workload);
    std::vector<Note> shortcomingsOfCounts() const;
    Tracer::Thresholds thresholdsOf(const std::vector<Subscription>& subscriptions);
    void start(const CpuSet& cpus);
    void setWorkloads(Cpu cpu, const std::set<Pid>& picked, std::uint64_t protectionId);
    std::optional<CpuSnapshot> snapshot(Cpu cpu, const std::map<std::uint32_t, cs_task>& tasks);
    std::optional<TaskReading> identifyRunning(Cpu cpu, const CpuSnapshot& snapshot,
                                               const std::map<std::uint32_t, cs_task>& tasks);
    void findFirstRunning();
    void removeEndedTasks(Cpu cpu, const std::map<std::uint32_t, cs_task>& tasks);
    CpuSet watchedCpus() const;

    MonitorPrograms programs_;
    UnhookedSources unhooked_{programs_.unhookedRows()};
    std::map<Cpu, Watched> watched_;
    std::map<std::uint64_t, std::string> admitted_;
    Tracer tracer_;
    std::uint64_t missedRuns_ = 0;
    std::uint64_t readings_ = 0;
};

} // namespace coreshield
