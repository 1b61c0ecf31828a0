// How a workload's threads kept their deadline in a stretch of time, and what they waited for.
#pragma once

#include "model/histogram.h"
#include "model/miss.h"

namespace coreshield {

/// The time in which threads were held up, other than by interrupts and other programs. It is added
/// up over all threads, in cycles or not.
struct Waits {
    static void fields(auto& self, auto&& visit) {
        visit("lock_ns", self.lockNs);
        visit("page_fault_ns", self.pageFaultNs);
        visit("io_ns", self.ioNs);
        visit("throttled_ns", self.throttledNs);
        visit("own_thread_ns", self.ownThreadNs);
        visit("lost_events", self.lostEvents);
    }

    /// Other causes are left out.
    void add(MissCause cause, std::uint64_t ns);
    Waits& operator+=(const Waits& later);
    std::uint64_t blockedNs() const { return lockNs + pageFaultNs + ioNs; }
    /// Why cycles and waits are missing, if any are.
    std::optional<std::string> flaw() const;

    std::uint64_t lockNs = 0;
    std::uint64_t pageFaultNs = 0;
    std::uint64_t ioNs = 0;
    std::uint64_t throttledNs = 0;
    std::uint64_t ownThreadNs = 0;
    std::uint64_t lostEvents = 0;
};

/// The misses that had one main part.
struct MissTally {
    static void fields(auto& self, auto&& visit) {
        visit("misses", self.misses);
        visit("part", self.part);
    }

    std::uint64_t misses = 0;
    Delay part; // With its time in all of them.
};

/// A thread that has cycles, or a loop that marks them.
struct LoopTally {
    static void fields(auto& self, auto&& visit) {
        visit("thread", self.thread);
        visit("has_deadline", self.hasDeadline);
        visit("cycles", self.cycles);
        visit("missed", self.missed);
        visit("mark", self.mark);
        visit("wait", self.wait);
    }

    Actor thread;
    bool hasDeadline = false; // If not, its cycles count in this row alone.
    std::uint64_t cycles = 0;
    std::uint64_t missed = 0;
    std::string mark; // The loop's name.
    std::string wait; // Between its cycles: sleep, timer, input or condition. It is API.
};

struct Deadlines {
    static constexpr std::size_t maxMissesPerSample = 256;
    static constexpr std::size_t maxMisses = 4096;
    static constexpr std::size_t maxRows = 64;

    static void fields(auto& self, auto&& visit) {
        visit("deadline_ns", self.deadlineNs);
        visit("cycles", self.cycles);
        visit("missed", self.missed);
        visit("misses", self.misses);
        visit("unlisted", self.unlisted);
        visit("worst_ns", self.worstNs);
        visit("open_ns", self.openNs);
        visit("lengths", self.lengths);
        visit("causes", self.causes);
        visit("loops", self.loops);
        visit("protected", self.isProtected);
        visit("counts_xruns", self.countsXruns);
        visit("ending_ns", self.endingNs);
        visit("elsewhere", self.elsewhere);
    }

    /// Lists and tallies one that `missed` has counted.
    void list(Miss miss);
    /// Adds the stretch that followed. Call tidy() afterwards.
    Deadlines& operator+=(const Deadlines& later);
    /// Merges equal rows, puts the misses in the order of time, and keeps the longest.
    void tidy(std::size_t mostMisses = maxMisses);
    /// The longest first.
    std::vector<const Miss*> longest(std::size_t most) const;
    /// That on the longest of its misses.
    std::string adviceOn(const MissTally& tally) const;
    /// Whether a cycle was too long, or is so already.
    bool isMissed() const { return missed > 0 || openNs > deadlineNs; }

    std::uint64_t deadlineNs = 0; // The latest.
    std::uint64_t cycles = 0;
    std::uint64_t missed = 0;
    std::vector<Miss> misses;
    std::uint64_t unlisted = 0; // Misses that found no room.
    std::uint64_t worstNs = 0;  // The longest cycle.
    std::uint64_t openNs = 0;   // How long the longest one under way at the end has lasted.
    Histogram lengths;          // Of all cycles but marked ones.
    std::vector<MissTally> causes;
    std::vector<LoopTally> loops;
    bool isProtected = false;
    /// The cycles are then those of PipeWire's graph, and `missed` its xruns.
    bool countsXruns = false;
    /// The longest time from a thread's last wake-up to its end. It is no miss.
    std::uint64_t endingNs = 0;
    std::uint64_t elsewhere = 0; // Cycles on other CPUs, which count nowhere else.
};

} // namespace coreshield
