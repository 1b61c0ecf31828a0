// What happened on the watched CPUs during a stretch of time. Samples add up to longer ones.
#pragma once

#include "model/deadlines.h"
#include "model/interruptions.h"
#include "model/starts.h"
#include "model/vm_exits.h"

#include <array>

namespace coreshield {

enum class Source { Ebpf, Proc };

constexpr auto namesOf(Source /*tag*/) {
    return std::array{"ebpf", "proc"};
}

/// An IRQ line, a vector or a kind of soft IRQ.
struct InterruptUsage {
    static constexpr bool isRow = true;
    static void fields(auto& self, auto&& visit) {
        visit("name", self.name);
        visit("description", self.description);
        visit("count", self.count);
        visit("ns", self.ns);
    }

    /// Whether it is a hard interrupt that the hypervisor raises.
    bool isHypervisors() const { return name == "HYP" || name == "HVS" || name == "HRE"; }

    std::string name; // The row's name in /proc/interrupts or /proc/softirqs.
    std::string description;
    std::uint64_t count = 0;
    std::uint64_t ns = 0;
};

/// A thread. The row with TID 0 is the sum of those that are not listed singly.
struct TaskUsage {
    static constexpr bool isRow = true;
    static void fields(auto& self, auto&& visit) {
        visit("pid", self.pid);
        visit("tid", self.tid);
        visit("uid", self.uid);
        visit("name", self.name);
        visit("kernel", self.kernel);
        visit("workload", self.workload);
        visit("switches", self.switches);
        visit("run_ns", self.runNs);
        visit("interrupted_ns", self.interruptedNs);
    }

    /// Keeps the figures and drops the identity.
    TaskUsage anonymous() const;

    Pid pid = 0;
    Pid tid = 0;
    Uid uid = 0;
    std::string name;
    bool kernel = false;
    bool workload = false;
    std::uint64_t switches = 0; // Times it left the CPU.
    std::uint64_t runNs = 0;
    std::uint64_t interruptedNs = 0;
};

/// Each nanosecond of the interval is in exactly one of these.
struct TimeSplit {
    static void fields(auto& self, auto&& visit) {
        visit("task_ns", self.taskNs);
        visit("hard_irq_ns", self.hardIrqNs);
        visit("soft_irq_ns", self.softIrqNs);
        visit("nmi_ns", self.nmiNs);
        visit("idle_ns", self.idleNs);
        visit("offline_ns", self.offlineNs);
    }

    std::uint64_t totalNs() const {
        return taskNs + hardIrqNs + softIrqNs + nmiNs + idleNs + offlineNs;
    }
    TimeSplit& operator+=(const TimeSplit& other);

    std::uint64_t taskNs = 0;
    std::uint64_t hardIrqNs = 0;
    std::uint64_t softIrqNs = 0;
    std::uint64_t nmiNs = 0;
    std::uint64_t idleNs = 0;
    std::uint64_t offlineNs = 0;
};

struct WorkloadTime {
    static void fields(auto& self, auto&& visit) {
        visit("run_ns", self.runNs);
        visit("stolen_ns", self.stolenNs);
    }

    WorkloadTime& operator+=(const WorkloadTime& other);

    std::uint64_t runNs = 0;
    std::uint64_t stolenNs = 0; // Taken from it while it could run.
};

/// An empty optional is a figure that the source cannot measure, or that does not apply.
struct CpuSample {
    static void fields(auto& self, auto&& visit) {
        visit("cpu", self.cpu);
        visit("interval_ns", self.intervalNs);
        visit("context_switches", self.contextSwitches);
        visit("hard_irqs", self.hardIrqs);
        visit("soft_irqs", self.softIrqs);
        visit("nmis", self.nmis);
        visit("time", self.time);
        visit("workload", self.workload);
        visit("hard_irq_sources", self.hardSources);
        visit("soft_irq_sources", self.softSources);
        visit("tasks", self.tasks);
        visit("interruptions", self.interruptions);
        visit("steal", self.steal);
        visit("hypercalls", self.hypercalls);
        visit("vcpus", self.vcpus);
        visit("exits_interval_ns", self.exitsIntervalNs);
        visit("offline_ns", self.offlineNs);
    }

    /// Adds another interval, or another CPU. Call tidy() afterwards.
    void add(const CpuSample& other);
    /// Adds a row of /proc/interrupts, which has no time.
    void addCounted(const InterruptUsage& row);
    /// Merges equal rows, puts the costliest first, and sums the tasks past `maxTasks` in one row.
    void tidy(std::size_t maxTasks);
    /// run / (run + stolen); empty without a workload, or if it never wanted to run.
    std::optional<double> ownership() const;
    std::uint64_t onlineNs() const {
        return intervalNs - std::min(intervalNs, offlineNs.value_or(0));
    }
    /// For each second in which the CPU was online.
    double perSecond(std::uint64_t count) const;
    /// Of the whole interval, 0 to 1.
    double shareOf(std::uint64_t ns) const;
    /// Says so if a trace covers only part of the interval.
    std::optional<std::string> partlyTraced() const;
    /// Null if only the workload ran.
    const TaskUsage* busiestOther() const;
    /// Null if it is no vCPU's thread.
    const VcpuUsage* vcpuRunBy(const TaskUsage& task) const;

    Cpu cpu = 0;
    std::uint64_t intervalNs = 0;
    std::optional<std::uint64_t> contextSwitches;
    std::uint64_t hardIrqs = 0; // Device IRQs and vectors.
    std::uint64_t softIrqs = 0;
    std::uint64_t nmis = 0;
    std::optional<TimeSplit> time;
    std::optional<WorkloadTime> workload;
    std::vector<InterruptUsage> hardSources;
    std::vector<InterruptUsage> softSources;
    std::vector<TaskUsage> tasks;
    std::optional<Interruptions> interruptions;
    std::optional<Steal> steal;
    std::vector<InterruptUsage> hypercalls; // This machine's own, as a guest of Hyper-V.
    std::vector<VcpuUsage> vcpus;
    std::optional<std::uint64_t> exitsIntervalNs; // For how long the vCPUs' exits were counted.
    std::optional<std::uint64_t> offlineNs;       // Known also where `time` is not.
};

struct Sample {
    static void fields(auto& self, auto&& visit) {
        visit("source", self.source);
        visit("monotonic_ns", self.monotonicNs);
        visit("lost_events", self.lostEvents);
        visit("skipped_samples", self.skippedSamples);
        visit("cpus", self.cpus);
        visit("starts", self.starts);
        visit("deadlines", self.deadlines);
        visit("waits", self.waits);
    }

    /// Extends this sample by the one that followed it.
    void add(const Sample& later, std::size_t maxTasks);
    /// The same, for many in a row. Call tidy() afterwards.
    void append(const Sample& later);
    void tidy(std::size_t maxTasks);
    /// On CLOCK_MONOTONIC.
    std::uint64_t startNs() const;
    /// Says which CPUs were offline, if any.
    std::optional<std::string> offlineText() const;
    /// All CPUs as one. Call tidy() on it.
    CpuSample merged() const;

    Source source = Source::Ebpf;
    std::uint64_t monotonicNs = 0; // The end of the interval.
    std::uint64_t lostEvents = 0;
    std::uint64_t skippedSamples = 0; // Merged into this one because the client was not reading.
    std::vector<CpuSample> cpus;      // In rising order.
    std::optional<StartLog> starts;
    std::optional<Deadlines> deadlines;
    std::optional<Waits> waits;
};

} // namespace coreshield
