// A cycle runs from when a thread should have woken until it next sleeps on its own timer or
// device. A miss is a cycle that is longer than the deadline.
#pragma once

#include "model/cause.h"

namespace coreshield {

enum class MissCause {
    Unexplained,
    Task,
    OwnThread,
    Irq,
    IdleExit,
    Lock,
    PageFault,
    Io,
    Throttled,
    OwnWork,
    Hypervisor,
};

constexpr auto namesOf(MissCause /*tag*/) {
    return std::array{"unexplained", "task", "own-thread", "irq",      "idle-exit", "lock",
                      "page-fault",  "io",   "throttled",  "own-work", "hypervisor"};
}

/// The names of delays that no thread or interrupt is behind. They are API.
namespace delay {
inline constexpr const char* timerSlack = "timer slack";
inline constexpr const char* timerDelivery = "timer delivery";
inline constexpr const char* lateTimer = "late timer";
inline constexpr const char* sleep = "sleep";
inline constexpr const char* disk = "disk";
inline constexpr const char* cpuMax = "cpu.max";
inline constexpr const char* realTimeLimit = "real-time limit";
inline constexpr const char* deadlineRuntime = "SCHED_DEADLINE runtime";
inline constexpr const char* stopped = "stopped";
inline constexpr const char* others = "(others)";
} // namespace delay

/// Time that a thread spent on one cause.
struct Delay {
    static void fields(auto& self, auto&& visit) {
        visit("cause", self.cause);
        visit("ns", self.ns);
        visit("name", self.name);
        visit("actor", self.actor);
        visit("interrupt", self.interrupt);
    }

    /// "Lock, let go by logger"
    std::string label() const;

    MissCause cause = MissCause::Unexplained;
    std::uint64_t ns = 0;
    std::string name;           // The actor's, the interrupt's, one of those above, or none.
    std::optional<Actor> actor; // The thread that ran, or that let the lock go.
    std::optional<Cause> interrupt;
};

struct MissPart : Delay {
    static void fields(auto& self, auto&& visit) {
        visit("holder_delays", self.holderDelays);
        Delay::fields(self, visit);
    }

    /// What the thread that ended the wait did meanwhile, the longest first. It is known only
    /// of the workload's own threads.
    std::vector<Delay> holderDelays;
};

/// What a client needs to unwind a stack. No recording has it.
struct StackCopy {
    static void fields(auto& self, auto&& visit) {
        visit("pc", self.pc);
        visit("sp", self.sp);
        visit("fp", self.fp);
        visit("lr", self.lr);
        visit("words", self.words);
    }

    std::uint64_t pc = 0;
    std::uint64_t sp = 0;
    std::uint64_t fp = 0;
    std::uint64_t lr = 0;
    std::vector<std::uint64_t> words; // From sp up.
};

struct Stack {
    static void fields(auto& self, auto&& visit) {
        visit("thread", self.thread);
        visit("frames", self.frames);
        visit("copy", self.copy);
    }

    Actor thread;
    std::vector<std::string> frames; // The innermost first. A client makes them from the copy.
    std::optional<StackCopy> copy;
};

struct Miss {
    static constexpr std::size_t maxParts = 12;

    static void fields(auto& self, auto&& visit) {
        visit("start_ns", self.startNs);
        visit("length_ns", self.lengthNs);
        visit("cause", self.cause);
        visit("parts", self.parts);
        visit("thread", self.thread);
        visit("stacks", self.stacks);
        visit("xruns", self.xruns);
        visit("node", self.node);
    }

    /// Sorts the parts, applies their limit, and sets `cause`. They still add up to the length.
    void tidy();
    /// The largest part of `cause`.
    MissPart mainPart() const;
    /// One or two sentences on the main part.
    std::string advice(bool isProtected) const;
    std::optional<Remedy> remedy() const;

    std::uint64_t startNs = 0; // CLOCK_MONOTONIC.
    std::uint64_t lengthNs = 0;
    MissCause cause = MissCause::Unexplained; // The one whose parts took most.
    std::vector<MissPart> parts;              // The longest first.
    Actor thread;
    std::vector<Stack> stacks; // Of that thread, and of the actor of the main part.
    std::uint64_t xruns = 0;   // PipeWire's, that this cycle caused,
    std::string node;          // and the first node that had one.
};

} // namespace coreshield
