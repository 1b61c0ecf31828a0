#pragma once

#include "helper/deadlines/loop_choice.h"
#include "helper/deadlines/marked_loops.h"
#include "helper/deadlines/miss_explainer.h"
#include "model/deadlines.h"

namespace coreshield {

/// Holds one subscriber's threads to its deadline.
/// Unless the subscriber names the threads, or the program marks its cycles, LoopChoice picks them.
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

    void setOptions(CycleOptions options) { options_ = std::move(options); }
    Deadlines check(const News& news, const MissExplainer& explainer);

private:
    struct Loop : LoopPace {
        const char* wait = "";
        bool hasDeadline = false;
        Deadlines pending; // Until it is known whether the thread has the deadline.
    };

    void take(const News& news, const MissExplainer& explainer);
    void choose(std::uint64_t nowNs);
    void addMarks(const MarkedLoops::Reading& marks, const MissExplainer& explainer,
                  Deadlines& sum);
    void listMisses(std::vector<Cycle> missed, const MissExplainer& explainer,
                    const std::function<Deadlines&(const Cycle&)>& sumFor);
    bool isNamed(const cs_actor& thread) const;

    CpuSet cpus_;
    CycleOptions options_;
    bool withStacks_;
    bool hasMarks_ = false;
    std::uint64_t elsewhere_ = 0;
    std::size_t explained_ = 0;    // In this sample.
    std::uint64_t mostPieces_ = 0; // The history's count at which explaining stops for it.
    std::map<Pid, Loop> loops_;
};

} // namespace coreshield
