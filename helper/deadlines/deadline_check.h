#pragma once

#include "helper/deadlines/marked_loops.h"
#include "helper/deadlines/miss_explainer.h"
#include "model/deadlines.h"

namespace coreshield {

/// Holds one subscriber's threads to its deadline.
///
/// Most programs have threads that tidy up now and then, and have no deadline. Unless the
/// subscriber names the threads, or the program marks its cycles, it is the fastest loops that do.
class DeadlineCheck {
public:
    DeadlineCheck(CpuSet cpus, CycleOptions options, bool withStacks)
        : cpus_(std::move(cpus)), options_(std::move(options)), withStacks_(withStacks) {}

    /// What has happened up to `nowNs` among the threads that `follower`, one bit, follows.
    struct News {
        std::uint64_t nowNs = 0;
        std::uint32_t follower = 0;
        const std::vector<Cycle>& cycles;
        std::vector<MarkedLoops::Reading> marks;
        bool isLast = false;
    };

    Deadlines check(const News& news, const MissExplainer& explainer);

private:
    struct Loop {
        double rate(std::uint64_t nowNs) const;

        cs_actor thread{};
        std::uint64_t firstNs = 0;
        std::uint64_t endNs = UINT64_MAX;
        std::uint64_t cycles = 0;
        bool hasDeadline = false;
        Deadlines pending; // Until it is known whether the thread has the deadline.
    };

    void take(const News& news, const MissExplainer& explainer);
    void choose(std::uint64_t nowNs);
    void addMarks(const MarkedLoops::Reading& marks, const MissExplainer& explainer,
                  Deadlines& sum) const;
    bool isNamed(const cs_actor& thread) const;

    CpuSet cpus_;
    CycleOptions options_;
    bool withStacks_;
    bool hasMarks_ = false;
    std::uint64_t elsewhere_ = 0;
    std::map<Pid, Loop> loops_;
};

} // namespace coreshield
