// Which of a workload's loops have the deadline. Most programs have threads that tidy up now and
// then, and have none.
#pragma once

#include "helper/deadlines/history.h"

#include <vector>

namespace coreshield {

/// How often a thread's loop turns.
struct LoopPace {
    void add(const Cycle& cycle, bool isMissed);
    /// Cycles a second. A loop that is mostly on time does not seem slower for having been late.
    double rate(std::uint64_t nowNs) const;
    bool isMostlyOnTime() const { return 2 * missed < cycles; }
    /// Its rate then says little, and a faster loop may be about to start.
    bool isYoung(std::uint64_t nowNs) const;

    cs_actor thread{};
    std::uint64_t firstNs = 0;
    std::uint64_t latestNs = 0;
    std::uint64_t endNs = UINT64_MAX;
    std::uint64_t cycles = 0;
    std::uint64_t missed = 0;
    std::uint64_t missedNs = 0;
};

/// A loop has the deadline if it has a third of the fastest one's rate, unless it is an ordinary
/// thread beside a real-time one that is as fast. So has a real-time loop that mostly keeps it.
class LoopChoice {
public:
    /// Each of `separate` is judged by itself.
    LoopChoice(const std::vector<const LoopPace*>& loops, std::vector<Pid> separate,
               std::uint64_t nowNs);

    bool includes(const LoopPace& loop) const;

private:
    struct Fastest {
        double any = 0;
        double realTime = 0;
    };

    Pid groupOf(const LoopPace& loop) const;

    std::vector<Pid> separate_;
    std::uint64_t nowNs_;
    std::map<Pid, Fastest> fastest_;
};

} // namespace coreshield
