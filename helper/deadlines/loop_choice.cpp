#include "helper/deadlines/loop_choice.h"

#include "base/clock.h"
#include "base/rows.h"

namespace coreshield {
namespace {

constexpr std::uint64_t youthNs = 1'000'000'000;

bool isRealTime(const LoopPace& loop) {
    return loop.thread.rank < 100 + CS_RANK_OFFSET;
}

} // namespace

void LoopPace::add(const Cycle& cycle, bool isMissed) {
    thread = cycle.thread;
    firstNs = ++cycles == 1 ? cycle.time.fromNs : firstNs;
    endNs = UINT64_MAX;
    const std::uint64_t fromNs = std::max(cycle.time.fromNs, latestNs); // They can overlap.
    latestNs = std::max(latestNs, cycle.time.toNs);
    missed += isMissed ? 1 : 0;
    missedNs += isMissed ? latestNs - fromNs : 0;
}

double LoopPace::rate(std::uint64_t nowNs) const {
    const std::uint64_t lifeNs = std::max(std::min(nowNs, endNs), latestNs) - firstNs;
    return static_cast<double>(cycles) /
           secondsOf(std::max(lifeNs - (isMostlyOnTime() ? missedNs : 0), youthNs));
}

bool LoopPace::isYoung(std::uint64_t nowNs) const {
    return nowNs < firstNs + youthNs;
}

/// One that has ended still shows that those which outlive it are slow, but not those that came
/// after it.
LoopChoice::LoopChoice(const std::vector<const LoopPace*>& loops, std::vector<Pid> separate,
                       std::uint64_t nowNs)
    : separate_(std::move(separate)), nowNs_(nowNs) {
    std::uint64_t newestNs = 0;
    for (const LoopPace* loop : loops) {
        newestNs = std::max(newestNs, loop->firstNs);
    }
    for (const LoopPace* loop : loops) {
        Fastest& fastest = fastest_[groupOf(*loop)];
        const double rate = loop->endNs >= newestNs ? loop->rate(nowNs) : 0;
        fastest.any = std::max(fastest.any, rate);
        fastest.realTime = std::max(fastest.realTime, isRealTime(*loop) ? rate : 0);
    }
}

Pid LoopChoice::groupOf(const LoopPace& loop) const {
    return contains(separate_, loop.thread.pid) ? loop.thread.pid : 0;
}

bool LoopChoice::includes(const LoopPace& loop) const {
    const double rate = loop.rate(nowNs_);
    const Fastest fastest = fastest_.at(groupOf(loop));
    const bool isFast = 3 * rate >= fastest.any;
    return isRealTime(loop) ? isFast || loop.isMostlyOnTime() || groupOf(loop) != 0
                            : isFast && 0.8 * rate > fastest.realTime;
}

} // namespace coreshield
