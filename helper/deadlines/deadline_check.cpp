#include "helper/deadlines/deadline_check.h"

#include "base/clock.h"
#include "base/rows.h"
#include "helper/ebpf/record_text.h"

namespace coreshield {
namespace {

constexpr std::uint64_t youthNs = 1'000'000'000;
constexpr std::size_t missesWithStacks = 8; // In each sample.

/// Explains the longest, and counts the others.
void listMisses(std::vector<Cycle> missed, const MissExplainer& explainer, bool withStacks,
                const std::function<Deadlines&(const Cycle&)>& sumFor) {
    std::ranges::stable_sort(missed, std::greater{},
                             [](const Cycle& each) { return each.time.lengthNs(); });
    for (std::size_t index = 0; index < missed.size(); ++index) {
        Deadlines& sum = sumFor(missed[index]);
        ++sum.missed;
        sum.worstNs = std::max(sum.worstNs, missed[index].time.lengthNs());
        if (index < Deadlines::maxMissesPerSample) {
            sum.list(explainer.explain(missed[index], withStacks && index < missesWithStacks));
        } else {
            ++sum.unlisted;
        }
    }
}

} // namespace

double DeadlineCheck::Loop::rate(std::uint64_t nowNs) const {
    return static_cast<double>(cycles) /
           secondsOf(std::max(std::min(nowNs, endNs) - firstNs, youthNs));
}

bool DeadlineCheck::isNamed(const cs_actor& thread) const {
    return textOf(thread.name) == options_.thread.substr(0, CS_NAME_BYTES - 1) ||
           std::to_string(thread.tid) == options_.thread;
}

void DeadlineCheck::take(const News& news, const MissExplainer& explainer) {
    std::vector<Cycle> missed;
    for (const Cycle& cycle : news.cycles) {
        if ((cycle.followers & news.follower) == 0) {
            continue;
        }
        if (!cpus_.contains(cycle.thread.cpu)) {
            ++elsewhere_;
            continue;
        }
        Loop& loop =
            loops_.try_emplace(cycle.thread.tid, Loop{.firstNs = cycle.time.fromNs}).first->second;
        loop.thread = cycle.thread;
        loop.endNs = UINT64_MAX;
        ++loop.cycles;
        ++loop.pending.cycles;
        loop.pending.lengths.add(cycle.time.lengthNs());
        loop.pending.worstNs = std::max(loop.pending.worstNs, cycle.time.lengthNs());
        loop.pending.endingNs = std::max(loop.pending.endingNs, cycle.endingNs);
        if (cycle.time.lengthNs() > options_.deadlineNs) {
            missed.push_back(cycle);
        }
    }
    listMisses(std::move(missed), explainer, withStacks_, [this](const Cycle& cycle) -> Deadlines& {
        return loops_.at(cycle.thread.tid).pending;
    });
    const auto& threads = explainer.history.threads();
    for (auto& [tid, loop] : loops_) {
        if (const auto found = threads.find(tid);
            found == threads.end() || found->second.hasEnded) {
            loop.endNs = std::min(loop.endNs, news.nowNs);
        }
    }
}

/// A loop has the deadline if it has a third of the fastest one's rate, unless it is an ordinary
/// thread beside a real-time one that is as fast. Each further process is judged by itself, and its
/// real-time threads always have it.
void DeadlineCheck::choose(std::uint64_t nowNs) {
    struct Fastest {
        double any = 0;
        double realTime = 0;
    };
    const auto isRealTime = [](const Loop& loop) {
        return loop.thread.rank < 100 + CS_RANK_OFFSET;
    };
    const auto groupOf = [this](const Loop& loop) {
        return contains(options_.morePids, loop.thread.pid) ? loop.thread.pid : 0;
    };
    std::map<Pid, Fastest> groups;
    for (const auto& [tid, loop] : loops_) {
        Fastest& fastest = groups[groupOf(loop)];
        fastest.any = std::max(fastest.any, loop.rate(nowNs));
        fastest.realTime = std::max(fastest.realTime, isRealTime(loop) ? loop.rate(nowNs) : 0);
    }
    for (auto& [tid, loop] : loops_) {
        const double rate = loop.rate(nowNs);
        const Fastest fastest = groups[groupOf(loop)];
        const bool isFast = 3 * rate >= fastest.any;
        const bool isChosen = isRealTime(loop) ? isFast || groupOf(loop) != 0
                                               : isFast && 0.8 * rate > fastest.realTime;
        loop.hasDeadline = options_.thread.empty() ? !hasMarks_ && isChosen : isNamed(loop.thread);
    }
}

void DeadlineCheck::addMarks(const MarkedLoops::Reading& marks, const MissExplainer& explainer,
                             Deadlines& sum) const {
    ThreadHistory& thread = explainer.history.thread(marks.thread.tid);
    if (const auto stat = thread.actor.tid == 0 ? TaskStat::read(marks.thread) : std::nullopt) {
        // It has not left its CPU since it was first followed.
        thread.actor = {marks.thread.pid, marks.thread.tid, stat->parent,
                        TaskOwner::read(marks.thread.tid).value_or(TaskOwner{}).uid, stat->lastCpu};
        stat->name.copy(thread.actor.name, CS_NAME_BYTES - 1);
    }
    thread.assumeRunning(thread.actor.cpu);
    if (!cpus_.contains(thread.actor.cpu) ||
        !(options_.thread.empty() || options_.thread == marks.name || isNamed(thread.actor))) {
        return;
    }
    std::vector<Cycle> missed;
    for (const Interval time : marks.misses) {
        if (time.lengthNs() > options_.deadlineNs) {
            missed.push_back({time, thread.actor});
        }
    }
    // Under another watcher's shorter deadline, it is not known how many of these were misses.
    const std::uint64_t more = marks.deadlineNs >= options_.deadlineNs ? marks.overwritten : 0;
    sum.loops.push_back({explainer.resolver.name(thread.actor), true, marks.cycles,
                         missed.size() + more, marks.name});
    listMisses(std::move(missed), explainer, withStacks_,
               [&](const Cycle&) -> Deadlines& { return sum; });
    sum.cycles += marks.cycles;
    sum.missed += more;
    sum.unlisted += more;
    sum.worstNs = std::max(sum.worstNs, marks.worstNs);
    sum.openNs = std::max(sum.openNs, marks.openNs);
}

Deadlines DeadlineCheck::check(const News& news, const MissExplainer& explainer) {
    constexpr std::uint64_t endedKeptNs = 10'000'000'000;
    hasMarks_ = hasMarks_ || !news.marks.empty();
    take(news, explainer);
    choose(news.nowNs);

    Deadlines sum;
    std::uint64_t openNs = 0;
    for (auto& [tid, loop] : loops_) {
        const bool isAlive = loop.endNs == UINT64_MAX;
        if (const ThreadHistory* thread = isAlive ? &explainer.history.thread(tid) : nullptr;
            thread != nullptr && loop.hasDeadline && thread->isSettled()) {
            openNs = std::max(openNs, news.nowNs - thread->cycleStartNs().value_or(news.nowNs));
        }
        // The rate of a young thread says little, and a faster one may be about to start.
        const bool isKnown =
            news.isLast || !options_.thread.empty() || news.nowNs - loop.firstNs >= youthNs;
        if (!isKnown || loop.pending.cycles == 0) {
            continue;
        }
        const Deadlines own = std::exchange(loop.pending, {});
        sum.loops.push_back(
            {explainer.resolver.name(loop.thread), loop.hasDeadline, own.cycles, own.missed});
        if (loop.hasDeadline) {
            sum += own;
        }
    }
    sum.openNs = openNs;
    sum.elsewhere = std::exchange(elsewhere_, 0);
    for (const MarkedLoops::Reading& marks : news.marks) {
        addMarks(marks, explainer, sum);
    }
    // One that has ended still shows, for a while, that those which outlive it are slow.
    std::erase_if(loops_, [&](const auto& each) {
        return each.second.endNs < news.nowNs - std::min(news.nowNs, endedKeptNs);
    });
    sum.deadlineNs = options_.deadlineNs;
    sum.tidy();
    return sum;
}

} // namespace coreshield
