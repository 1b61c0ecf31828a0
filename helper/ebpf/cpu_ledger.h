// Turns one CPU's ever-growing counters into the differences that a sample holds.
#pragma once

#include "bpf/monitor_abi.h"
#include "model/sample.h"

#include <map>

namespace coreshield {

/// A task's figures, and one bit per workload that it belongs to.
struct TaskReading {
    TaskUsage usage;
    std::uint32_t workloads = 0;
};

/// A consistent copy of a CPU's state.
struct CpuSnapshot {
    cs_cpu state{};
    std::uint64_t monotonicNs = 0;
    std::optional<TaskReading> running; // Its identity only. Empty if idle or offline.
};

/// What a CPU did since the last reading, before it is cut to one subscriber's view.
struct CpuReading {
    CpuSample sample; // Without `workload` and `tasks`.
    std::array<WorkloadTime, CS_MAX_WORKLOADS> workloads;
    std::vector<TaskReading> tasks;
    std::uint64_t lostEvents = 0;
};

TaskReading taskFromEntry(std::uint32_t tid, const cs_task& entry);

class CpuLedger {
public:
    /// Intervals that are still open count up to the snapshot's time: a silent CPU closes none.
    ///
    /// The tables must have been read before the snapshot. A switch in between then delays a task's
    /// time until the next reading; the other order would count it twice. The interval ends at
    /// `untilNs`, which all CPUs share, and which comes just before the snapshot.
    CpuReading advance(const CpuSnapshot& snapshot, const std::map<std::uint32_t, cs_task>& tasks,
                       const std::map<std::uint32_t, cs_counter>& lines,
                       std::uint64_t untilNs = UINT64_MAX);

    /// Starts a workload's figures at `snapshot`, or at the next reading if there is none.
    void restartWorkload(std::size_t index, const std::optional<CpuSnapshot>& snapshot);

private:
    struct ReportedTask {
        TaskUsage total;
        std::uint64_t seenIn = 0;
    };

    TimeSplit advanceTime(const CpuSnapshot& snapshot, std::uint64_t untilNs);
    void advanceInterrupts(const cs_cpu& state, std::map<std::uint32_t, cs_counter> lines,
                           CpuSample& sample);
    std::vector<TaskReading> advanceTasks(const CpuSnapshot& snapshot,
                                          const std::map<std::uint32_t, cs_task>& tasks);

    // An IRQ's thread counts as that IRQ. These are the threads' totals.
    std::map<std::uint32_t, std::uint64_t> threadedNs_;

    // What has been reported so far.
    cs_cpu counts_{};
    TimeSplit time_;
    std::array<WorkloadTime, CS_MAX_WORKLOADS> workloads_;
    std::map<std::uint32_t, cs_counter> lines_;
    std::map<std::uint32_t, ReportedTask> tasks_;

    std::uint32_t workloadsToRestart_ = 0;
    std::uint64_t readings_ = 0;
};

} // namespace coreshield
