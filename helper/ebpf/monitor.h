#pragma once

#include "common/partition.h"
#include "helper/ebpf/cpu_ledger.h"
#include "helper/ebpf/monitor_programs.h"

#include <set>

namespace coreshield {

/// What one subscriber watches.
struct Interest {
    CpuSet cpus;
    Pid workload = 0; // 0: whatever is admitted.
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
    };

    /// Readings that are not taken first go to the new interests.
    void configure(const std::vector<Interest>& interests,
                   const std::vector<Partition>& partitions);
    /// What happened since the last call.
    Reading read();
    /// One subscriber's part of the latest reading. Its rows are not tidied.
    Sample view(const Reading& reading, const Interest& interest);

    const std::optional<Note>& missingSources() const { return programs_.missingSources(); }

private:
    struct Watched {
        CpuLedger ledger;
        std::string partitionCgroup;
        std::optional<ThreadId> firstRunning; // Until the first switch; TID 0 is idle.
        bool hasBeenRead = false;
    };

    void start(Cpu cpu);
    void setWorkloads(Cpu cpu, const std::set<Pid>& picked, const Partition& partition);
    std::optional<CpuSnapshot> snapshot(Cpu cpu, const std::map<std::uint32_t, cs_task>& tasks);
    std::optional<TaskReading> identifyRunning(Cpu cpu, const CpuSnapshot& snapshot,
                                               const std::map<std::uint32_t, cs_task>& tasks);
    void findFirstRunning();
    void removeEndedTasks(Cpu cpu, const std::map<std::uint32_t, cs_task>& tasks);
    void removeUnwatchedEntries();

    MonitorPrograms programs_;
    std::map<Cpu, Watched> watched_;
    std::uint64_t missedRuns_ = 0;
    std::uint64_t readings_ = 0;
};

} // namespace coreshield
