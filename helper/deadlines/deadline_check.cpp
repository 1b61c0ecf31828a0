#include "helper/deadlines/deadline_check.h"

#include "helper/ebpf/record_text.h"

namespace coreshield {

namespace {

std::optional<Interval> openCycleOf(const LoopPace& loop, std::uint64_t nowNs,
                                    const SchedulingHistory& history) {
    constexpr std::uint64_t cyclesOfAKnownLoop = 8; // Any other wait than its own is then a delay.
    const auto found = history.threads().find(loop.thread.tid);
    if (found == history.threads().end() ||
        (!found->second.isSettled() && loop.cycles < cyclesOfAKnownLoop)) {
        return std::nullopt;
    }
    const auto startNs = found->second.cycleStartNs();
    return startNs ? std::optional(Interval{*startNs, nowNs}) : std::nullopt;
}

} // namespace

/// Explains the longest, and counts the others.
void DeadlineCheck::listMisses(std::vector<Cycle> missed, const MissExplainer& explainer,
                               const std::function<Deadlines&(const Cycle&)>& sumFor) {
    constexpr std::size_t missesWithStacks = 8;
    std::ranges::stable_sort(missed, std::greater{},
                             [](const Cycle& each) { return each.time.lengthNs(); });
    for (const Cycle& cycle : missed) {
        Deadlines& sum = sumFor(cycle);
        ++sum.missed;
        sum.worstNs = std::max(sum.worstNs, cycle.time.lengthNs());
        if (explained_ < Deadlines::maxMissesPerSample &&
            explainer.history.piecesDivided < mostPieces_) {
            sum.list(explainer.explain(cycle, ++explained_ <= missesWithStacks && withStacks_));
        } else {
            ++sum.unlisted;
        }
    }
}

bool DeadlineCheck::isNamed(const cs_actor& thread) const {
    return textOf(thread.name) == options_.thread.substr(0, CS_NAME_BYTES - 1) ||
           std::to_string(thread.tid) == options_.thread;
}

void DeadlineCheck::take(const News& news, const MissExplainer& explainer) {
    std::vector<Cycle> cycles = news.cycles;
    for (const auto& [tid, loop] : loops_) { // No later sample will explain it.
        if (const auto open = openCycleOf(loop, news.nowNs, explainer.history);
            news.isLast && open && open->lengthNs() > options_.deadlineNs) {
            cycles.push_back({*open, loop.thread, news.follower});
        }
    }
    const auto& threads = explainer.history.threads();
    std::vector<Cycle> missed;
    for (const Cycle& cycle : cycles) {
        if ((cycle.followers & news.follower) == 0) {
            continue;
        }
        if (!cpus_.contains(cycle.thread.cpu) && !cpus_.contains(cycle.wakeCpu)) {
            ++elsewhere_;
            continue;
        }
        Loop& loop = loops_[cycle.thread.tid];
        loop.add(cycle, cycle.time.lengthNs() > options_.deadlineNs);
        loop.wait = cycle.wait != nullptr ? cycle.wait : loop.wait;
        ++loop.pending.cycles;
        loop.pending.lengths.add(cycle.time.lengthNs());
        loop.pending.worstNs = std::max(loop.pending.worstNs, cycle.time.lengthNs());
        loop.pending.endingNs = std::max(loop.pending.endingNs, cycle.endingNs);
        if (cycle.time.lengthNs() > options_.deadlineNs) {
            missed.push_back(cycle);
        }
    }
    listMisses(std::move(missed), explainer, [this](const Cycle& cycle) -> Deadlines& {
        return loops_.at(cycle.thread.tid).pending;
    });
    for (auto& [tid, loop] : loops_) {
        if (const auto found = threads.find(tid);
            found == threads.end() || found->second.hasEnded) {
            loop.endNs =
                std::min(loop.endNs, found != threads.end() ? found->second.sinceNs() : news.nowNs);
        }
    }
}

void DeadlineCheck::choose(std::uint64_t nowNs) {
    std::vector<const LoopPace*> paces;
    paces.reserve(loops_.size());
    for (const auto& [tid, loop] : loops_) {
        paces.push_back(&loop);
    }
    const LoopChoice choice(paces, options_.morePids, nowNs);
    for (auto& [tid, loop] : loops_) {
        loop.hasDeadline =
            options_.thread.empty() ? !hasMarks_ && choice.includes(loop) : isNamed(loop.thread);
    }
}

void DeadlineCheck::addMarks(const MarkedLoops::Reading& marks, const MissExplainer& explainer,
                             Deadlines& sum) {
    ThreadHistory& thread = explainer.history.thread(marks.thread.tid);
    if (const auto stat = thread.actor.tid == 0 ? TaskStat::read(marks.thread) : std::nullopt) {
        // It has not left its CPU since it was first followed.
        thread.actor = {marks.thread.pid, marks.thread.tid, stat->parent,
                        TaskOwner::read(marks.thread.tid).value_or(TaskOwner{}).uid, stat->lastCpu};
        stat->name.copy(thread.actor.name, CS_NAME_BYTES - 1);
    }
    thread.assumeRunning(thread.actor.cpu);
    if (!options_.thread.empty() && options_.thread != marks.name && !isNamed(thread.actor)) {
        return;
    }
    if (!cpus_.contains(thread.actor.cpu)) {
        sum.elsewhere += marks.cycles;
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
    listMisses(std::move(missed), explainer, [&](const Cycle&) -> Deadlines& { return sum; });
    sum.cycles += marks.cycles;
    sum.missed += more;
    sum.unlisted += more;
    sum.worstNs = std::max(sum.worstNs, marks.worstNs);
    sum.openNs = std::max(sum.openNs, marks.openNs);
}

Deadlines DeadlineCheck::check(const News& news, const MissExplainer& explainer) {
    constexpr std::uint64_t endedKeptNs = 10'000'000'000;
    constexpr std::uint64_t piecesPerSample = 500'000;
    explained_ = 0;
    mostPieces_ = explainer.history.piecesDivided + piecesPerSample;
    hasMarks_ = hasMarks_ || !news.marks.empty();
    take(news, explainer);
    choose(news.nowNs);

    Deadlines sum;
    std::uint64_t openNs = 0;
    for (auto& [tid, loop] : loops_) {
        if (const auto open = openCycleOf(loop, news.nowNs, explainer.history);
            open && loop.hasDeadline) {
            openNs = std::max(openNs, open->lengthNs());
        }
        const bool isKnown = news.isLast || !options_.thread.empty() || !loop.isYoung(news.nowNs);
        if (!isKnown || loop.pending.cycles == 0) {
            continue;
        }
        const Deadlines own = std::exchange(loop.pending, {});
        sum.loops.push_back({explainer.resolver.name(loop.thread), loop.hasDeadline, own.cycles,
                             own.missed, "", loop.wait});
        if (loop.hasDeadline) {
            sum += own;
        }
    }
    sum.openNs = openNs;
    sum.elsewhere = std::exchange(elsewhere_, 0);
    for (const MarkedLoops::Reading& marks : news.marks) {
        addMarks(marks, explainer, sum);
    }
    std::erase_if(loops_, [&](const auto& each) {
        return each.second.endNs < news.nowNs - std::min(news.nowNs, endedKeptNs);
    });
    sum.deadlineNs = options_.deadlineNs;
    sum.tidy();
    return sum;
}

} // namespace coreshield
