#pragma once

#include "base/clock.h"

#include <algorithm>
#include <atomic>

namespace coreshield {

/// Spaces the looks at every task that only catch what no event has told of, so that they cost the
/// same on a machine of any size. Any thread may use it.
class SweepPace {
public:
    bool isDue() const { return monotonicNs() >= dueNs_; }
    void hasten() { dueNs_ = 0; }
    void noteSweepOf(std::size_t tasks) {
        constexpr std::uint64_t pausePerTaskNs = 10'000'000;
        dueNs_ = monotonicNs() + (tasks * pausePerTaskNs);
    }

private:
    std::atomic<std::uint64_t> dueNs_ = 0;
};

} // namespace coreshield
