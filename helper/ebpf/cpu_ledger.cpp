#include "helper/ebpf/cpu_ledger.h"

#include "helper/ebpf/interrupt_names.h"
#include "helper/ebpf/record_text.h"

#include <algorithm>

namespace coreshield {
namespace {

std::uint64_t elapsed(std::uint64_t from, std::uint64_t to) {
    return to > from ? to - from : 0;
}

/// How far `total` has passed `reported`, which then catches up. A total can seem to fall back, as
/// when an NMI claims time already reported as its host's; that is made up from later growth.
template <class Counter>
std::uint64_t growth(Counter& reported, std::uint64_t total) {
    const std::uint64_t step = elapsed(reported, total);
    reported += step;
    return step;
}

/// The totals with the open interval of each level closed, innermost first.
struct ClosedTotals {
    explicit ClosedTotals(const CpuSnapshot& snapshot) {
        const cs_cpu& state = snapshot.state;
        time.nmiNs = state.nmi.total.ns;
        const auto hardClock = snapshot.monotonicNs - time.nmiNs;
        time.hardIrqNs = state.hard.total.ns +
                         (state.hard.depth != 0 ? elapsed(state.hard.start, hardClock) : 0);
        const auto softClock = hardClock - time.hardIrqNs;
        time.softIrqNs = state.soft.total.ns +
                         (state.soft.running != 0 ? elapsed(state.soft.start, softClock) : 0);
        openRunNs = elapsed(state.task.start, softClock - time.softIrqNs);
        openInterruptedNs = elapsed(state.task.start_monotonic + openRunNs, snapshot.monotonicNs);
        time.taskNs = state.task.task_ns + (snapshot.running ? openRunNs : 0);
        time.idleNs = state.task.idle_ns;
        time.offlineNs = state.offline_ns;
        (state.task.offline != 0 ? time.offlineNs : time.idleNs) +=
            snapshot.running ? 0 : openRunNs;
    }

    TimeSplit time;
    std::uint64_t openRunNs = 0;
    std::uint64_t openInterruptedNs = 0;
};

WorkloadTime workloadTotal(const CpuSnapshot& snapshot, std::size_t index) {
    const cs_workload& workload = snapshot.state.workloads[index];
    WorkloadTime total{.runNs = workload.run_ns, .stolenNs = workload.stolen_ns};
    if (snapshot.running && (snapshot.running->workloads & (1U << index)) != 0) {
        const ClosedTotals closed(snapshot);
        total += {.runNs = closed.openRunNs, .stolenNs = closed.openInterruptedNs};
    } else if (std::ranges::any_of(workload.waiters, [](auto tid) { return tid != 0; })) {
        total.stolenNs += elapsed(workload.waiting_since, snapshot.monotonicNs);
    }
    return total;
}

void addIfGrown(std::vector<InterruptUsage>& rows, cs_counter& reported, const cs_counter& total,
                const auto& name) {
    const auto count = growth(reported.count, total.count);
    const auto ns = growth(reported.ns, total.ns);
    if (count > 0 || ns > 0) {
        InterruptUsage& row = rows.emplace_back(name());
        row.count = count;
        row.ns = ns;
    }
}

} // namespace

TaskReading taskFromEntry(std::uint32_t tid, const cs_task& entry) {
    return {.usage = {.pid = entry.pid,
                      .tid = tid,
                      .uid = entry.uid,
                      .name = textOf(entry.name),
                      .kernel = entry.kernel != 0,
                      .switches = entry.switches,
                      .runNs = entry.run_ns,
                      .interruptedNs = entry.interrupted_ns},
            .workloads = entry.workloads};
}

void CpuLedger::restartWorkload(std::size_t index, const std::optional<CpuSnapshot>& snapshot) {
    if (snapshot) {
        workloads_.at(index) = workloadTotal(*snapshot, index);
        workloadsToRestart_ &= ~(1U << index);
    } else {
        workloadsToRestart_ |= 1U << index;
    }
}

CpuReading CpuLedger::advance(const CpuSnapshot& snapshot,
                              const std::map<std::uint32_t, cs_task>& tasks,
                              const std::map<std::uint32_t, cs_counter>& lines,
                              std::uint64_t untilNs) {
    const cs_cpu& state = snapshot.state;
    auto grownTasks = advanceTasks(snapshot, tasks);
    const TimeSplit time = advanceTime(snapshot, untilNs);
    CpuReading reading{
        .sample = {.intervalNs = time.totalNs(),
                   .contextSwitches = growth(counts_.task.switches, state.task.switches),
                   .time = time,
                   .offlineNs = time.offlineNs},
        .tasks = std::move(grownTasks),
        .lostEvents = growth(counts_.lost_events, state.lost_events)};
    advanceInterrupts(state, lines, reading.sample);
    for (std::size_t index = 0; index < CS_MAX_WORKLOADS; ++index) {
        if ((workloadsToRestart_ & (1U << index)) != 0) {
            restartWorkload(index, snapshot);
        }
        const WorkloadTime workload = workloadTotal(snapshot, index);
        reading.workloads.at(index) = {
            .runNs = growth(workloads_.at(index).runNs, workload.runNs),
            .stolenNs = growth(workloads_.at(index).stolenNs, workload.stolenNs)};
    }
    return reading;
}

/// No more is handed out than has passed. So the intervals add up to the clock's time, even where a
/// part was overstated before, as after a switch that the kernel did not report.
TimeSplit CpuLedger::advanceTime(const CpuSnapshot& snapshot, std::uint64_t untilNs) {
    TimeSplit total = ClosedTotals(snapshot).time;
    for (const auto& [irq, threadNs] : threadedNs_) {
        const std::uint64_t ns = std::min(threadNs, total.taskNs);
        total.taskNs -= ns;
        total.hardIrqNs += ns;
    }
    std::uint64_t left =
        elapsed(time_.totalNs() + elapsed(untilNs, snapshot.monotonicNs), total.totalNs());
    TimeSplit step;
    for (const auto part : {&TimeSplit::nmiNs, &TimeSplit::hardIrqNs, &TimeSplit::softIrqNs,
                            &TimeSplit::offlineNs, &TimeSplit::taskNs, &TimeSplit::idleNs}) {
        step.*part = growth(time_.*part, std::min(total.*part, time_.*part + left));
        left -= step.*part;
    }
    return step;
}

void CpuLedger::advanceInterrupts(const cs_cpu& state, std::map<std::uint32_t, cs_counter> lines,
                                  CpuSample& sample) {
    for (const auto& [irq, ns] : threadedNs_) {
        lines[irq].ns += ns;
    }
    sample.hardIrqs = growth(counts_.hard.total.count, state.hard.total.count);
    sample.softIrqs = growth(counts_.soft.total.count, state.soft.total.count);
    sample.nmis = growth(counts_.nmi.total.count, state.nmi.total.count);
    for (std::size_t vector = 0; vector < CS_VECTORS; ++vector) {
        addIfGrown(sample.hardSources, counts_.vectors[vector], state.vectors[vector],
                   [&] { return nameVector(vector); });
    }
    for (const auto& line : lines) {
        addIfGrown(sample.hardSources, lines_[line.first], line.second,
                   [&] { return nameLine(line.first); });
    }
    for (std::size_t kind = 0; kind < CS_SOFTIRQ_KINDS; ++kind) {
        addIfGrown(sample.softSources, counts_.softirqs[kind], state.softirqs[kind],
                   [&] { return nameSoftirq(kind); });
    }
    for (std::size_t kind = 0; kind < CS_HYPERCALL_KINDS; ++kind) {
        addIfGrown(sample.hypercalls, counts_.hypercalls[kind].total, state.hypercalls[kind].total,
                   [&] { return nameHypercall(kind); });
    }
}

std::vector<TaskReading> CpuLedger::advanceTasks(const CpuSnapshot& snapshot,
                                                 const std::map<std::uint32_t, cs_task>& tasks) {
    ++readings_;
    std::vector<TaskReading> grown;
    const auto report = [&](TaskReading task) {
        TaskUsage& usage = task.usage;
        ReportedTask& reported = tasks_[usage.tid];
        reported.seenIn = readings_;
        if (usage.switches < reported.total.switches) { // The entry was removed and made anew.
            reported.total = {};
        }
        usage.switches = growth(reported.total.switches, usage.switches);
        usage.runNs = growth(reported.total.runNs, usage.runNs);
        usage.interruptedNs = growth(reported.total.interruptedNs, usage.interruptedNs);
        if (const auto irq = usage.kernel ? irqOfThread(usage.name) : std::nullopt) {
            threadedNs_[*irq] += usage.runNs;
        } else if (usage.switches + usage.runNs + usage.interruptedNs > 0) {
            grown.push_back(std::move(task));
        }
    };
    for (const auto& [tid, entry] : tasks) {
        // An entry with no switch yet is still being filled in.
        if (entry.switches > 0 && (!snapshot.running || tid != snapshot.running->usage.tid)) {
            report(taskFromEntry(tid, entry));
        }
    }
    if (snapshot.running) {
        const ClosedTotals closed(snapshot);
        TaskReading task = *snapshot.running;
        const auto found = tasks.find(task.usage.tid);
        const cs_task entry = found != tasks.end() ? found->second : cs_task{};
        task.usage.switches = entry.switches;
        task.usage.runNs = entry.run_ns + closed.openRunNs;
        task.usage.interruptedNs = entry.interrupted_ns + closed.openInterruptedNs;
        report(std::move(task));
    }
    // A task can be missing for one reading: off the CPU, and not yet in the copy of the table.
    std::erase_if(tasks_, [&](const auto& each) { return each.second.seenIn + 1 < readings_; });
    return grown;
}

} // namespace coreshield
