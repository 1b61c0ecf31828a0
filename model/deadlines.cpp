#include "model/deadlines.h"

#include "base/rows.h"
#include "base/text.h"
#include "base/translation.h"

namespace coreshield {
namespace {

auto identityOf(const Delay& part) {
    return std::tuple(part.cause, std::string_view(part.name),
                      part.actor ? part.actor->uid : std::nullopt);
}

void mergeTallies(std::vector<MissTally>& tallies) {
    mergeRows(
        tallies, [](const MissTally& row) { return identityOf(row.part); },
        [](const MissTally& row) { return std::pair(row.misses, row.part.ns); },
        [](MissTally& row, const MissTally& later) {
            row.misses += later.misses;
            row.part.ns += later.part.ns;
        });
}

void mergeLoops(std::vector<LoopTally>& loops) {
    mergeRows(
        loops,
        [](const LoopTally& row) {
            return std::tuple(row.thread.tid, row.hasDeadline, std::string_view(row.mark));
        },
        [](const LoopTally& row) { return std::tuple(row.hasDeadline, row.missed, row.cycles); },
        [](LoopTally& row, const LoopTally& later) {
            row.thread = later.thread;
            row.wait = later.wait;
            row.cycles += later.cycles;
            row.missed += later.missed;
        });
}

} // namespace

void Waits::add(MissCause cause, std::uint64_t ns) {
    lockNs += cause == MissCause::Lock ? ns : 0;
    pageFaultNs += cause == MissCause::PageFault ? ns : 0;
    ioNs += cause == MissCause::Io ? ns : 0;
    throttledNs += cause == MissCause::Throttled ? ns : 0;
    ownThreadNs += cause == MissCause::OwnThread ? ns : 0;
}

Waits& Waits::operator+=(const Waits& later) {
    lockNs += later.lockNs;
    pageFaultNs += later.pageFaultNs;
    ioNs += later.ioNs;
    throttledNs += later.throttledNs;
    ownThreadNs += later.ownThreadNs;
    lostEvents += later.lostEvents;
    return *this;
}

std::optional<std::string> Waits::flaw() const {
    if (lostEvents == 0) {
        return std::nullopt;
    }
    return filled(translate("misses", "Cycles and waits are missing: %1 events came too quickly "
                                      "to be kept. Follow fewer threads, or fewer CPUs."),
                  formatCount(lostEvents));
}

void Deadlines::list(Miss miss) {
    causes.push_back({std::max<std::uint64_t>(miss.xruns, 1), miss.mainPart()});
    misses.push_back(std::move(miss));
}

Deadlines& Deadlines::operator+=(const Deadlines& later) {
    deadlineNs = later.deadlineNs;
    cycles += later.cycles;
    missed += later.missed;
    append(misses, later.misses);
    unlisted += later.unlisted;
    worstNs = std::max(worstNs, later.worstNs);
    openNs = later.openNs;
    lengths.add(later.lengths);
    append(causes, later.causes);
    append(loops, later.loops);
    isProtected = later.isProtected;
    countsXruns = later.countsXruns;
    endingNs = std::max(endingNs, later.endingNs);
    elsewhere += later.elsewhere;
    return *this;
}

void Deadlines::tidy(std::size_t mostMisses) {
    lengths.summarize();
    mergeTallies(causes);
    if (causes.size() > maxRows) {
        for (auto row = causes.begin() + maxRows; row != causes.end(); ++row) {
            row->part = {row->part.cause, row->part.ns, delay::others};
        }
        mergeTallies(causes);
    }
    mergeLoops(loops);
    loops.resize(std::min(loops.size(), maxRows));
    if (misses.size() > mostMisses) {
        const auto end = misses.begin() + static_cast<std::ptrdiff_t>(mostMisses);
        std::ranges::nth_element(misses, end, std::greater{}, &Miss::lengthNs);
        unlisted += misses.size() - mostMisses;
        misses.erase(end, misses.end());
    }
    if (!std::ranges::is_sorted(misses, {}, &Miss::startNs)) {
        std::ranges::stable_sort(misses, {}, &Miss::startNs);
    }
}

std::vector<const Miss*> Deadlines::longest(std::size_t most) const {
    std::vector<const Miss*> found(misses.size());
    std::ranges::transform(misses, found.begin(), [](const Miss& miss) { return &miss; });
    std::ranges::stable_sort(found, std::greater{}, &Miss::lengthNs);
    found.resize(std::min(found.size(), most));
    return found;
}

std::string Deadlines::adviceOn(const MissTally& tally) const {
    for (const Miss* miss : longest(misses.size())) {
        if (identityOf(miss->mainPart()) == identityOf(tally.part)) {
            return miss->advice(isProtected);
        }
    }
    return Miss{.cause = tally.part.cause, .parts = {{tally.part}}}.advice(isProtected);
}

} // namespace coreshield
