#pragma once

#include "model/interruptions.h"

#include <deque>
#include <map>

namespace coreshield {

/// A jump in the clock of a loop that does nothing but read it.
struct Gap {
    std::uint64_t startNs = 0;
    std::uint64_t lengthNs = 0;
};

struct MatchedGap {
    static void fields(auto& self, auto&& visit) {
        visit("start_ns", self.startNs);
        visit("length_ns", self.lengthNs);
        visit("explained_ns", self.explainedNs);
        visit("cause", self.cause);
    }

    std::uint64_t startNs = 0;
    std::uint64_t lengthNs = 0;
    std::uint64_t explainedNs = 0;
    std::optional<Cause> cause; // The largest.
};

/// The three times add up to that of all gaps.
struct GapAccount {
    static constexpr std::size_t maxListed = 10;

    static void fields(auto& self, auto&& visit) {
        visit("around_interruptions_ns", self.aroundNs);
        visit("silent_ns", self.silentNs);
        visit("silent_gaps", self.silentGaps);
        visit("longest", self.longest);
    }

    std::uint64_t explainedNs = 0; // Covered by an interruption.
    std::uint64_t aroundNs = 0;    // The rest of gaps that had one.
    std::uint64_t silentNs = 0;    // In gaps that had none.
    std::uint64_t silentGaps = 0;
    std::vector<MatchedGap> longest;
};

/// Matches gaps to interruptions by the time that they share. Nothing is shared out by estimate.
class GapMatcher {
public:
    /// Gaps come in the order of time. Interruptions may come in any, and before or after them.
    void add(Gap gap) { gaps_.push_back(gap); }
    void add(const Interruption& interruption);
    /// Books the gaps that ended before `ns`. All interruptions up to then must have been added.
    void settle(std::uint64_t ns);

    const GapAccount& account() const { return account_; }

private:
    struct Known {
        std::uint64_t startNs = 0;
        std::uint64_t largestNs = 0;
        Cause largest;
    };

    void match(Gap gap);

    std::deque<Gap> gaps_;
    std::map<std::uint64_t, Known> interruptions_; // By their ends.
    GapAccount account_;
};

} // namespace coreshield
