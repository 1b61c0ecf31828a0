#include "model/sample.h"

#include "base/rows.h"
#include "base/text.h"
#include "base/translation.h"

#include <algorithm>
#include <tuple>

namespace coreshield {
namespace {

template <class T>
void addOptional(std::optional<T>& sum, const std::optional<T>& more) {
    if (more) {
        (sum ? *sum : sum.emplace()) += *more;
    }
}

// The later row has the current name: a process renames itself, and runs another program.
void absorbTask(TaskUsage& row, const TaskUsage& later) {
    row.uid = later.uid;
    row.name = later.name;
    row.workload = later.workload;
    row.switches += later.switches;
    row.runNs += later.runNs;
    row.interruptedNs += later.interruptedNs;
}

void absorbInterrupt(InterruptUsage& row, const InterruptUsage& later) {
    row.description = later.description;
    row.count += later.count;
    row.ns += later.ns;
}

void mergeInterrupts(std::vector<InterruptUsage>& rows) {
    mergeRows(
        rows, [](const InterruptUsage& row) { return std::string_view(row.name); },
        [](const InterruptUsage& row) { return std::pair(row.ns, row.count); }, absorbInterrupt);
}

void mergeTasks(std::vector<TaskUsage>& rows) {
    mergeRows(
        rows, [](const TaskUsage& row) { return std::pair(row.pid, row.tid); },
        [](const TaskUsage& row) { return std::pair(row.tid != 0, row.runNs); }, absorbTask);
}

} // namespace

TaskUsage TaskUsage::anonymous() const {
    return {.name = "(other tasks)",
            .switches = switches,
            .runNs = runNs,
            .interruptedNs = interruptedNs};
}

TimeSplit& TimeSplit::operator+=(const TimeSplit& other) {
    taskNs += other.taskNs;
    hardIrqNs += other.hardIrqNs;
    softIrqNs += other.softIrqNs;
    nmiNs += other.nmiNs;
    idleNs += other.idleNs;
    offlineNs += other.offlineNs;
    return *this;
}

WorkloadTime& WorkloadTime::operator+=(const WorkloadTime& other) {
    runNs += other.runNs;
    stolenNs += other.stolenNs;
    return *this;
}

void CpuSample::add(const CpuSample& other) {
    intervalNs += other.intervalNs;
    hardIrqs += other.hardIrqs;
    softIrqs += other.softIrqs;
    nmis += other.nmis;
    addOptional(contextSwitches, other.contextSwitches);
    addOptional(time, other.time);
    addOptional(workload, other.workload);
    addOptional(interruptions, other.interruptions);
    append(hardSources, other.hardSources);
    append(softSources, other.softSources);
    append(tasks, other.tasks);
    addOptional(steal, other.steal);
    append(hypercalls, other.hypercalls);
    append(vcpus, other.vcpus);
    addOptional(exitsIntervalNs, other.exitsIntervalNs);
    addOptional(offlineNs, other.offlineNs);
}

void CpuSample::addCounted(const InterruptUsage& row) {
    if (row.name == "NMI") {
        nmis += row.count;
    } else {
        hardIrqs += row.count;
        hardSources.push_back(row);
    }
}

void CpuSample::tidy(std::size_t maxTasks) {
    if (interruptions) {
        interruptions->tidy();
    }
    mergeInterrupts(hardSources);
    mergeInterrupts(softSources);
    mergeInterrupts(hypercalls);
    tidyVcpus(vcpus, maxTasks);
    mergeTasks(tasks);
    if (tasks.size() > maxTasks) {
        for (auto index = maxTasks; index < tasks.size(); ++index) {
            tasks[index] = tasks[index].anonymous();
        }
        mergeTasks(tasks);
    }
}

std::optional<double> CpuSample::ownership() const {
    if (!workload || workload->runNs + workload->stolenNs == 0) {
        return std::nullopt;
    }
    return static_cast<double>(workload->runNs) /
           static_cast<double>(workload->runNs + workload->stolenNs);
}

double CpuSample::perSecond(std::uint64_t count) const {
    return onlineNs() == 0 ? 0 : static_cast<double>(count) * 1e9 / static_cast<double>(onlineNs());
}

double CpuSample::shareOf(std::uint64_t ns) const {
    return intervalNs == 0 ? 0 : static_cast<double>(ns) / static_cast<double>(intervalNs);
}

std::optional<std::string> CpuSample::partlyTraced() const {
    constexpr double nearlyAll = 0.98;
    const double share = interruptions ? perSecond(interruptions->intervalNs) / 1e9 : 1;
    if (share >= nearlyAll || onlineNs() == 0) {
        return std::nullopt;
    }
    return filled(
        translate("causes",
                  "Only %1 of this time was traced, and the interruptions are those of that part."),
        formatShare(share));
}

const TaskUsage* CpuSample::busiestOther() const {
    const auto task = std::ranges::find(tasks, false, &TaskUsage::workload);
    return task == tasks.end() ? nullptr : &*task;
}

const VcpuUsage* CpuSample::vcpuRunBy(const TaskUsage& task) const {
    const auto vcpu = std::ranges::find(vcpus, task.tid, &VcpuUsage::tid);
    return vcpu == vcpus.end() || task.tid == 0 ? nullptr : &*vcpu;
}

std::uint64_t Sample::startNs() const {
    std::uint64_t longest = 0;
    for (const CpuSample& cpu : cpus) {
        longest = std::max(longest, cpu.intervalNs);
    }
    return monotonicNs - std::min(longest, monotonicNs);
}

std::optional<std::string> Sample::offlineText() const {
    CpuSet affected;
    std::uint64_t longestNs = 0;
    for (const CpuSample& cpu : cpus) {
        if (const std::uint64_t ns = cpu.offlineNs.value_or(0); ns > 0) {
            affected.insert(cpu.cpu);
            longestNs = std::max(longestNs, ns);
        }
    }
    if (affected.empty()) {
        return std::nullopt;
    }
    return filled(
        affected.size() == 1
            ? translate("cpus", "%1 was offline for %2. Rates leave that time out.")
            : translate("cpus", "%1 were offline for up to %2. Rates leave that time out."),
        affected.label(), formatDuration(longestNs));
}

CpuSample Sample::merged() const {
    CpuSample all;
    std::uint64_t openNs = 0;
    for (const CpuSample& cpu : cpus) {
        all.add(cpu);
        if (auto& interruptions = all.interruptions) {
            interruptions->openNs = openNs = std::max(openNs, interruptions->openNs);
        }
    }
    return all;
}

void Sample::tidy(std::size_t maxTasks) {
    for (CpuSample& cpu : cpus) {
        cpu.tidy(maxTasks);
    }
    if (deadlines) {
        deadlines->tidy();
    }
}

void Sample::add(const Sample& later, std::size_t maxTasks) {
    append(later);
    tidy(maxTasks);
}

void Sample::append(const Sample& later) {
    source = later.source;
    monotonicNs = later.monotonicNs;
    lostEvents += later.lostEvents;
    skippedSamples += later.skippedSamples;
    addOptional(deadlines, later.deadlines);
    addOptional(waits, later.waits);
    if (later.starts) {
        (starts ? *starts : starts.emplace()).add(*later.starts, StartLog::maxPerSample);
    }
    for (const CpuSample& more : later.cpus) {
        auto sum = std::ranges::lower_bound(cpus, more.cpu, {}, &CpuSample::cpu);
        if (sum == cpus.end() || sum->cpu != more.cpu) {
            sum = cpus.insert(sum, CpuSample{.cpu = more.cpu});
        }
        sum->add(more);
    }
}

} // namespace coreshield
