#include "helper/ebpf/monitor.h"

#include "base/clock.h"
#include "base/rows.h"
#include "system/running_threads.h"

#include <atomic>
#include <fmt/format.h>
#include <unistd.h>

namespace coreshield {
namespace {

constexpr std::uint64_t readingsPerSweep = 50;
constexpr std::uint64_t readingsPerMissCheck = 10;

std::array<std::uint32_t, 3> sequencesOf(cs_cpu& shared) {
    const auto load = [](std::uint32_t& sequence) {
        return std::atomic_ref(sequence).load(std::memory_order_acquire);
    };
    return {load(shared.task.sequence), load(shared.soft.sequence), load(shared.hard.sequence)};
}

/// Empty if the CPU stays inside an update, as a virtual CPU does while its host runs another.
std::optional<CpuSnapshot> copyConsistently(cs_cpu& shared) {
    for (int tries = 0; tries < 200; ++tries) {
        const auto before = sequencesOf(shared);
        if (((before[0] | before[1] | before[2]) & 1) != 0) {
            continue;
        }
        CpuSnapshot snapshot{.state = shared};
        snapshot.monotonicNs = monotonicNs(); // After the copy, so no start in it lies ahead.
        std::atomic_thread_fence(std::memory_order_acquire);
        if (sequencesOf(shared) == before) {
            return snapshot;
        }
    }
    return std::nullopt;
}

/// The kernel thread that takes a CPU offline is never seen to leave it, which is when names are
/// read.
void nameIfUnseen(TaskReading& task) {
    if (TaskUsage& usage = task.usage; usage.kernel && usage.name.empty()) {
        usage.name = TaskStat::read({usage.pid, usage.tid}).value_or(TaskStat{}).name;
    }
}

void publish(std::uint32_t& field, std::uint32_t value) {
    std::atomic_ref(field).store(value);
}

} // namespace

Monitor::Monitor(std::uint32_t ringKib)
    : tracer_(programs_, ringKib, [this](Cpu cpu) { return snapshot(cpu, {}); }) {}

void Monitor::configure(const std::vector<Subscription>& subscriptions, const Admitted& admitted,
                        bool protecting) {
    const CpuSet all = cpusOf(subscriptions);
    const CpuSet traced = cpusOf(subscriptions, [](auto& each) { return each.trace.has_value(); });
    if (protecting || !traced.empty()) { // Once a core is protected, nothing may be attached.
        tracer_.equip(traced);
    }
    const auto picks = [](const Subscription& subscription) { return subscription.workload != 0; };
    if (protecting || std::ranges::any_of(subscriptions, picks)) {
        programs_.followWaits();
    }
    const CpuSet dropped = watchedCpus() - all;
    for (const Cpu cpu : dropped.list()) {
        publish(programs_.cpu(cpu).settings.watched, 0);
        watched_.erase(cpu);
    }
    const bool haveChanged = indexes_.configure(subscriptions, admitted);
    programs_.setAdmitted(indexes_.byCgroup());
    const CpuSet started = all - watchedCpus();
    start(started);
    for (const Cpu cpu : all.list()) {
        setWorkloads(cpu);
        // A task that is running already may have become a workload.
        if (auto& generation = programs_.cpu(cpu).settings.generation; haveChanged) {
            publish(generation, generation + 1);
        }
    }
    tracer_.configure(traced, thresholdsOf(subscriptions));
    unhooked_.start(started);
    for (const Cpu cpu : dropped.list()) {
        programs_.clear(cpu);
    }
}

void Monitor::prepareToTrace(const CpuSet& cpus) {
    programs_.followWaits();
    tracer_.equip(cpus);
}

CpuSet Monitor::watchedCpus() const {
    CpuSet cpus;
    for (const auto& each : watched_) {
        cpus.insert(each.first);
    }
    return cpus;
}

Tracer::Thresholds Monitor::thresholdsOf(const std::vector<Subscription>& subscriptions) {
    Tracer::Thresholds thresholds;
    for (const Subscription& subscription : subscriptions) {
        if (!subscription.trace || !subscription.trace->interruptions) {
            continue;
        }
        for (const Cpu cpu : subscription.cpus.list()) {
            for (const std::size_t index : indexes_.indexesOf(subscription, cpu)) {
                Tracer::Wanted& wanted = thresholds[cpu][index];
                wanted = {watched_.at(cpu).workloads.at(index),
                          std::min(wanted.thresholdNs, subscription.trace->thresholdNs)};
            }
        }
    }
    return thresholds;
}

std::vector<Note> Monitor::shortcomings() const {
    std::vector<Note> notes = shortcomingsOfCounts();
    append(notes, tracer_.shortcomings());
    return notes;
}

std::vector<Note> Monitor::shortcomingsOfCounts() const {
    std::vector<Note> notes = present({unhooked_.note()});
    if (programs_.missesWaits()) {
        notes.push_back(
            {feature::interruptSource,
             "The kernel refused the hooks for wake-ups, so a woken workload's wait is "
             "not counted as stolen.",
             "Stop other tracers. Then release every core, close all watchers, and watch again."});
    }
    return notes;
}

std::vector<Note> Monitor::refusals() const {
    std::vector<Note> notes = shortcomingsOfCounts();
    append(notes, present({tracer_.whyNoCauses()}));
    return notes;
}

void Monitor::start(const CpuSet& cpus) {
    if (cpus.empty()) {
        return;
    }
    for (const Cpu cpu : cpus.list()) {
        programs_.clear(cpu);
    }
    const CpuSet online = Machine::read().online;
    const std::uint64_t now = monotonicNs();
    for (const Cpu cpu : cpus.list()) {
        cs_cpu& shared = programs_.cpu(cpu);
        shared.settings.generation = 1;
        shared.task.offline = online.contains(cpu) ? 0 : 1;
        shared.task.start = shared.task.start_monotonic = now;
        publish(shared.settings.watched, 1);
        watched_[cpu] = {};
    }
}

void Monitor::setWorkloads(Cpu cpu) {
    Watched& watched = watched_.at(cpu);
    const auto before = std::exchange(watched.workloads, indexes_.identitiesOn(cpu));
    if (before == watched.workloads) {
        return;
    }
    std::uint32_t inUse = 0;
    std::uint32_t changed = 0;
    for (std::size_t index = 0; index < CS_MAX_WORKLOADS; ++index) {
        inUse |= watched.workloads.at(index) != 0 ? 1U << index : 0;
        changed |= watched.workloads.at(index) != before.at(index) ? 1U << index : 0;
    }

    // A workload is out of use while it is being replaced.
    cs_cpu& shared = programs_.cpu(cpu);
    publish(shared.settings.workloads, inUse & ~changed);
    for (std::size_t index = 0; index < CS_MAX_WORKLOADS; ++index) {
        if ((changed & (1U << index)) != 0) {
            shared.workloads[index] = {};
        }
    }
    publish(shared.settings.workloads, inUse);
    publish(shared.settings.generation, shared.settings.generation + 1);

    if (watched.hasBeenRead) { // Otherwise the workloads start with the CPU's own figures.
        const auto now = snapshot(cpu, {});
        for (std::size_t index = 0; index < CS_MAX_WORKLOADS; ++index) {
            if ((changed & (1U << index)) != 0) {
                watched.ledger.restartWorkload(index, now);
            }
        }
    }
}

std::optional<CpuSnapshot> Monitor::snapshot(Cpu cpu,
                                             const std::map<std::uint32_t, cs_task>& tasks) {
    findFirstRunning();
    auto copy = copyConsistently(programs_.cpu(cpu));
    if (copy) {
        copy->running = identifyRunning(cpu, *copy, tasks);
    }
    return copy;
}

/// A CPU that has not switched since watching began has not said what it runs, and on a tickless
/// one that can last for ever. /proc knows, and stays right until the first switch.
void Monitor::findFirstRunning() {
    CpuSet unknown;
    for (const auto& [cpu, watched] : watched_) {
        if (!watched.firstRunning && programs_.cpu(cpu).task.generation == 0) {
            unknown.insert(cpu);
        }
    }
    auto running = runningThreads(unknown);
    for (const Cpu cpu : unknown.list()) {
        watched_.at(cpu).firstRunning = running[cpu].id;
    }
}

std::optional<TaskReading> Monitor::identifyRunning(Cpu cpu, const CpuSnapshot& snapshot,
                                                    const std::map<std::uint32_t, cs_task>& tasks) {
    const Watched& watched = watched_.at(cpu);
    const cs_task_level& level = snapshot.state.task;
    const cs_cpu_settings& settings = snapshot.state.settings;
    const ThreadId thread = level.generation != 0 ? ThreadId{level.pid, level.tid}
                                                  : watched.firstRunning.value_or(ThreadId{});
    if (thread.tid == 0 || level.offline != 0) {
        return std::nullopt;
    }

    const auto entry = tasks.find(thread.tid);
    TaskReading task = taskFromEntry(thread.tid, entry != tasks.end() ? entry->second : cs_task{});
    task.usage.pid = thread.pid;
    // The table's name dates from the last switch, and the task may have run exec since.
    const std::chrono::nanoseconds onCpuFor(snapshot.monotonicNs - level.start_monotonic);
    if (entry == tasks.end() || onCpuFor > samplePeriod) {
        const auto stat = TaskStat::read(thread);
        const auto owner = TaskOwner::read(thread.tid);
        if (stat && owner) {
            task.usage.name = stat->name;
            task.usage.kernel = stat->isKernelThread();
            task.usage.uid = owner->uid;
        }
    }

    task.workloads = level.workloads;
    if (level.generation != settings.generation) { // Reach the verdict that the next switch will.
        task.workloads = indexes_.workloadsOf(thread) & settings.workloads;
    }
    return task;
}

Monitor::Reading Monitor::read(bool isLast) {
    if (watched_.empty()) {
        return {.monotonicNs = monotonicNs(), .trace = tracer_.read()};
    }
    findFirstRunning();
    const CpuSet cpus = watchedCpus();
    auto tasks = programs_.readTasks(cpus);
    auto lines = programs_.readLines(cpus);
    ++readings_;
    // Nothing slow comes between this moment and the copies.
    Reading reading{.monotonicNs = monotonicNs()};
    std::map<Cpu, std::optional<CpuSnapshot>> copies;
    for (const auto& each : watched_) {
        copies[each.first] = copyConsistently(programs_.cpu(each.first));
    }
    reading.trace = tracer_.read();
    for (auto& [cpu, watched] : watched_) {
        // Without a snapshot this interval is empty, and the next one covers both.
        if (auto& now = copies[cpu]) {
            now->running = identifyRunning(cpu, *now, tasks[cpu]);
            reading.cpus[cpu] =
                watched.ledger.advance(*now, tasks[cpu], lines[cpu], reading.monotonicNs);
            std::ranges::for_each(reading.cpus[cpu].tasks, nameIfUnseen);
            watched.hasBeenRead = true;
            removeEndedTasks(cpu, tasks[cpu]);
        }
    }
    unhooked_.addTo(reading.cpus, isLast);
    if (readings_ % readingsPerMissCheck == 0) {
        const auto total = programs_.skippedRuns();
        reading.lostEvents = total - std::exchange(skippedRuns_, total);
    }
    const std::uint64_t overflows = programs_.members().overflows();
    reading.lostEvents += overflows - std::exchange(overflows_, overflows);
    return reading;
}

/// Only a task that has ended is removed, so no update can be lost.
void Monitor::removeEndedTasks(Cpu cpu, const std::map<std::uint32_t, cs_task>& tasks) {
    for (const auto& [tid, entry] : tasks) {
        // One that ended on another CPU left no mark here. One outside the helper's PID namespace
        // cannot be asked after, and goes too.
        if (entry.exited != 0 || (readings_ % readingsPerSweep == 0 &&
                                  access(fmt::format("/proc/{}", tid).c_str(), F_OK) != 0)) {
            programs_.removeTask(cpu, tid);
        }
    }
}

Sample Monitor::view(const Reading& reading, const Subscription& subscription) {
    Sample sample{.monotonicNs = reading.monotonicNs, .lostEvents = reading.lostEvents};
    if (subscription.trace && subscription.trace->starts) {
        sample.starts = reading.trace.starts;
    }
    for (const Cpu cpu : subscription.cpus.list()) {
        const auto found = reading.cpus.find(cpu);
        const CpuReading nothing{
            .sample = {.contextSwitches = 0, .time = TimeSplit{}, .offlineNs = 0}};
        const CpuReading& source = found != reading.cpus.end() ? found->second : nothing;
        CpuSample& target = sample.cpus.emplace_back(source.sample);
        target.cpu = cpu;
        sample.lostEvents += source.lostEvents;

        std::uint32_t bits = 0;
        const auto indexes = indexes_.indexesOf(subscription, cpu);
        for (const std::size_t index : indexes) {
            bits |= 1U << index;
            target.add({.workload = source.workloads.at(index)});
        }
        if (subscription.trace && subscription.trace->interruptions) {
            target.interruptions =
                reading.trace.view(cpu, indexes, subscription.trace->thresholdNs);
        }
        if (target.interruptions) {
            target.interruptions->intervalNs = target.onlineNs();
            target.interruptions->isProtected = indexes_.isProtected(cpu);
        }
        for (const TaskReading& task : source.tasks) {
            const bool foreign = (task.usage.tid & CS_FOREIGN_TID) != 0;
            TaskUsage& row =
                target.tasks.emplace_back(foreign ? task.usage.anonymous() : task.usage);
            row.workload = (task.workloads & bits) != 0;
        }
    }
    return sample;
}

} // namespace coreshield
