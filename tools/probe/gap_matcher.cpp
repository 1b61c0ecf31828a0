#include "tools/probe/gap_matcher.h"

#include "base/text.h"

#include <fmt/format.h>

namespace coreshield {

void GapMatcher::add(const Interruption& interruption) {
    Known known{.startNs = interruption.startNs};
    for (const Segment& segment : interruption.timeline) {
        if (segment.ownNs >= known.largestNs) {
            known.largestNs = segment.ownNs;
            known.largest = segment.cause;
        }
    }
    interruptions_[interruption.startNs + interruption.lengthNs] = std::move(known);
}

void GapMatcher::settle(std::uint64_t ns) {
    for (; !gaps_.empty() && gaps_.front().startNs + gaps_.front().lengthNs <= ns;
         gaps_.pop_front()) {
        match(gaps_.front());
    }
    // A gap that is not known yet began after the loop last ran, and so after all but the latest
    // few.
    constexpr std::size_t mostAwaiting = 4096;
    while (gaps_.empty() && interruptions_.size() > mostAwaiting) {
        interruptions_.erase(interruptions_.begin());
    }
}

void GapMatcher::match(Gap gap) {
    const std::uint64_t endNs = gap.startNs + gap.lengthNs;
    interruptions_.erase(interruptions_.begin(), interruptions_.upper_bound(gap.startNs));
    MatchedGap matched{gap.startNs, gap.lengthNs};
    std::uint64_t largestNs = 0;
    std::uint64_t leavingNs = 0;
    for (const auto& [end, known] : interruptions_) {
        if (known.startNs >= endNs) {
            break;
        }
        matched.explainedNs += std::min(end, endNs) - std::max(known.startNs, gap.startNs);
        leavingNs = endNs - std::min(end, endNs);
        if (known.largestNs >= largestNs) {
            largestNs = known.largestNs;
            matched.cause = known.largest;
        }
    }
    account_.explainedNs += matched.explainedNs;
    if (matched.cause) {
        account_.aroundNs += gap.lengthNs - matched.explainedNs;
        account_.leavingNs += leavingNs;
    } else {
        addSilent(gap);
    }

    auto& longest = account_.longest;
    longest.insert(
        std::ranges::upper_bound(longest, gap.lengthNs, std::greater{}, &MatchedGap::lengthNs),
        std::move(matched));
    longest.resize(std::min(longest.size(), GapAccount::maxListed));
}

void GapMatcher::addSilent(Gap gap) {
    constexpr std::uint64_t toleranceNs = 10'000;
    firstSilentNs_ = ++account_.silentGaps == 1 ? gap.startNs : firstSilentNs_;
    account_.silentNs += gap.lengthNs;
    for (PeriodicGaps& each : periodic_) {
        const auto earlier =
            std::ranges::lower_bound(silentStartsNs_, gap.startNs - toleranceNs, {},
                                     [&](std::uint64_t ns) { return ns + each.periodNs; });
        if (earlier != silentStartsNs_.end() &&
            *earlier + each.periodNs <= gap.startNs + toleranceNs) {
            ++each.gaps;
            each.ns += gap.lengthNs;
        }
    }
    silentStartsNs_.push_back(gap.startNs);
    while (silentStartsNs_.front() + (2 * periodic_.back().periodNs) < gap.startNs) {
        silentStartsNs_.pop_front();
    }
}

/// A period counts if at least half of its beats had a gap, and chance would give few of those.
GapAccount GapMatcher::account() const {
    constexpr std::uint64_t fewestBeats = 20;
    constexpr std::uint64_t densestNs = 200'000;
    GapAccount account = account_;
    const std::uint64_t spanNs =
        silentStartsNs_.empty() ? 0 : silentStartsNs_.back() - firstSilentNs_;
    for (const PeriodicGaps& each : periodic_) {
        if (!account.periodic && each.gaps >= fewestBeats &&
            2 * each.gaps * each.periodNs >= spanNs && account.silentGaps * densestNs <= spanNs) {
            account.periodic = each;
        }
    }
    return account;
}

/// A hypervisor takes the CPU to deliver an interrupt, and mostly not on the way back. So the way
/// into the kernel is taken to cost what the way out does, and the rest to be the hypervisor's.
std::vector<GapPart> partsOf(const GapAccount& account, bool isVirtual) {
    const std::uint64_t beforeNs = account.aroundNs - account.leavingNs;
    const std::uint64_t enteringNs = isVirtual ? std::min(beforeNs, account.leavingNs) : beforeNs;
    const PeriodicGaps periodic = account.periodic.value_or(PeriodicGaps{});
    std::vector<GapPart> parts{
        {"interruptions", "handlers and other tasks, which eBPF times", account.explainedNs},
        {"entering", "entering the kernel, until a handler begins", enteringNs, isVirtual},
        {"leaving", "leaving the kernel, until the loop runs again", account.leavingNs},
        {"hypervisor-exit", "the hypervisor's exit for each interrupt", beforeNs - enteringNs,
         true},
        {"periodic",
         fmt::format("{}, which comes every {} and reaches no handler here",
                     isVirtual ? "the host's own timer tick" : "firmware",
                     formatDuration(periodic.periodNs)),
         periodic.ns, true},
        {"unexplained",
         isVirtual ? "unexplained: no interrupt came, so probably the host or firmware"
                   : "unexplained: no interrupt came, so probably firmware or a stall of the CPU",
         account.silentNs - periodic.ns}};
    std::erase_if(parts, [](const GapPart& part) { return part.ns == 0; });
    return parts;
}

} // namespace coreshield
