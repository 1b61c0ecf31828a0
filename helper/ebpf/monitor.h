#pragma once

#include "helper/ebpf/tracer.h"
#include "helper/ebpf/unhooked_sources.h"
#include "helper/ebpf/workload_indexes.h"
#include "system/cgroups.h"
#include "system/machine.h"

#include <set>

namespace coreshield {

/// Steers the monitor programs and reads them. Nothing here interrupts a watched CPU.
class Monitor {
public:
    struct Reading {
        std::uint64_t monotonicNs = 0;
        std::uint64_t lostEvents = 0; // Those of no one CPU.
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

    /// For following cycles, which builds on the trace.
    MonitorPrograms& programs() { return programs_; }
    NameResolver& resolver() { return tracer_.resolver(); }

    /// What the present subscribers have to do without.
    std::vector<Note> shortcomings() const;
    /// What the kernel has refused, whether or not anyone needs it now.
    std::vector<Note> refusals() const;

private:
    struct Watched {
        CpuLedger ledger;
        std::optional<ThreadId> firstRunning; // Until the first switch; TID 0 is idle.
        bool hasBeenRead = false;
        WorkloadIndexes::Identities workloads{};
    };

    std::vector<Note> shortcomingsOfCounts() const;
    Tracer::Thresholds thresholdsOf(const std::vector<Subscription>& subscriptions);
    void start(const CpuSet& cpus);
    void setWorkloads(Cpu cpu);
    std::optional<CpuSnapshot> snapshot(Cpu cpu, const std::map<std::uint32_t, cs_task>& tasks);
    std::optional<TaskReading> identifyRunning(Cpu cpu, const CpuSnapshot& snapshot,
                                               const std::map<std::uint32_t, cs_task>& tasks);
    void findFirstRunning();
    void removeEndedTasks(Cpu cpu, const std::map<std::uint32_t, cs_task>& tasks);
    CpuSet watchedCpus() const;

    MonitorPrograms programs_;
    UnhookedSources unhooked_{programs_.unhookedRows()};
    std::map<Cpu, Watched> watched_;
    WorkloadIndexes indexes_{programs_.members()};
    Tracer tracer_;
    std::uint64_t skippedRuns_ = 0;
    std::uint64_t overflows_ = 0;
    std::uint64_t readings_ = 0;
};

} // namespace coreshield
