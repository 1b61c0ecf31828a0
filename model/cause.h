// What takes time from a workload, and what to do about it.
#pragma once

#include "base/cpu_set.h"
#include "base/ids.h"

#include <array>

namespace coreshield {

enum class CauseKind {
    Other,
    Task,
    KernelThread,
    HardIrq,
    SoftIrq,
    Nmi,
    Idle,       // The workload was woken, and the CPU had yet to leave idle.
    KernelExit, // From the end of a handler to what the kernel does next.
};

constexpr auto namesOf(CauseKind /*tag*/) {
    return std::array{"other",    "task", "kernel-thread", "hard-irq",
                      "soft-irq", "nmi",  "idle",          "kernel-exit"};
}

/// Why an IPI was sent, or why the tick has not stopped.
enum class Reason {
    Reschedule,
    FunctionCall,
    TlbShootdown,
    IrqWork,
    Tick, // With no more known.
    TickNotNohzFull,
    TickSeveralTasks,
    TickPosixTimer,
    TickPerf,
    TickUnstableClock,
    TickRcu,
    // These three are IPIs, by who sent them.
    Ksm,
    Khugepaged,
    CoreShield,
};

constexpr auto namesOf(Reason /*tag*/) {
    return std::array{"reschedule", "function-call",       "tlb-shootdown",      "irq-work",
                      "tick",       "tick-not-nohz-full",  "tick-several-tasks", "tick-posix-timer",
                      "tick-perf",  "tick-unstable-clock", "tick-rcu",           "ksm",
                      "khugepaged", "core-shield"};
}

/// The part of a cause's advice that Core Shield can carry out.
enum class Remedy { Protect, ProtectShallowIdle };

constexpr auto namesOf(Remedy /*tag*/) {
    return std::array{"protect", "protect-shallow-idle"};
}

struct Cause {
    static void fields(auto& self, auto&& visit) {
        visit("kind", self.kind);
        visit("name", self.name);
        visit("description", self.description);
        visit("functions", self.functions);
        visit("reason", self.reason);
        visit("uid", self.uid);
    }

    /// "Local timer: hrtimer_wakeup"
    std::string label() const;
    /// One sentence.
    std::string advice(bool isProtected) const;
    std::optional<Remedy> remedy() const;
    auto operator<=>(const Cause&) const = default;

    CauseKind kind = CauseKind::Other;
    std::string name;        // A thread's, or a row's in /proc/interrupts or /proc/softirqs.
    std::string description; // An IRQ's device.
    std::vector<std::string> functions; // The last one or two that it ran.
    std::optional<Reason> reason;
    std::optional<Uid> uid; // A task's.
};

enum class Policy { Other, Fifo, RoundRobin, Batch, Idle, Deadline, Ext };

constexpr auto namesOf(Policy /*tag*/) {
    return std::array{"SCHED_OTHER", "SCHED_FIFO",     "SCHED_RR", "SCHED_BATCH",
                      "SCHED_IDLE",  "SCHED_DEADLINE", "SCHED_EXT"};
}

/// A thread that ran, sent an IPI, or started a program. One that the caller may not see has a PID
/// of 0, and no user.
struct Actor {
    static void fields(auto& self, auto&& visit) {
        visit("pid", self.pid);
        visit("tid", self.tid);
        visit("parent", self.parent);
        visit("uid", self.uid);
        visit("cpu", self.cpu);
        visit("name", self.name);
        visit("executable", self.executable);
        visit("unit", self.unit);
        visit("policy", self.policy);
        visit("priority", self.priority);
    }

    bool isRealTime() const {
        return policy == Policy::Fifo || policy == Policy::RoundRobin || policy == Policy::Deadline;
    }
    /// "SCHED_FIFO 50", "SCHED_OTHER nice 5"; empty if it is not known.
    std::string schedulingText() const;

    Pid pid = 0;
    Pid tid = 0;
    Pid parent = 0;
    std::optional<Uid> uid;
    Cpu cpu = 0;
    std::string name;
    std::string executable;
    std::string unit;
    std::optional<Policy> policy;
    std::int32_t priority = 0; // The real-time priority, or else the nice value.
};

} // namespace coreshield
