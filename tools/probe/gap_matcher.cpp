#include "tools/probe/gap_matcher.h"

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
    for (const auto& [end, known] : interruptions_) {
        if (known.startNs >= endNs) {
            break;
        }
        matched.explainedNs += std::min(end, endNs) - std::max(known.startNs, gap.startNs);
        if (known.largestNs >= largestNs) {
            largestNs = known.largestNs;
            matched.cause = known.largest;
        }
    }
    account_.explainedNs += matched.explainedNs;
    (matched.cause ? account_.aroundNs : account_.silentNs) += gap.lengthNs - matched.explainedNs;
    account_.silentGaps += matched.cause ? 0U : 1U;

    auto& longest = account_.longest;
    longest.insert(
        std::ranges::upper_bound(longest, gap.lengthNs, std::greater{}, &MatchedGap::lengthNs),
        std::move(matched));
    longest.resize(std::min(longest.size(), GapAccount::maxListed));
}

} // namespace coreshield
