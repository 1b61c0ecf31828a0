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

/// Gaps without an interruption that each came one period after another such gap.
struct PeriodicGaps {
    static void fields(auto& self, auto&& visit) {
        visit("period_ns", self.periodNs);
        visit("gaps", self.gaps);
        visit("ns", self.ns);
    }

    std::uint64_t periodNs = 0;
    std::uint64_t gaps = 0;
    std::uint64_t ns = 0;
};

/// The first three times add up to that of all gaps.
struct GapAccount {
    static constexpr std::size_t maxListed = 10;

    static void fields(auto& self, auto&& visit) {
        visit("around_interruptions_ns", self.aroundNs);
        visit("silent_ns", self.silentNs);
        visit("silent_gaps", self.silentGaps);
        visit("longest", self.longest);
        visit("leaving_ns", self.leavingNs);
        visit("periodic", self.periodic);
    }

    std::uint64_t explainedNs = 0; // Covered by an interruption.
    std::uint64_t aroundNs = 0;    // The rest of gaps that had one.
    std::uint64_t silentNs = 0;    // In gaps that had none.
    std::uint64_t silentGaps = 0;
    std::vector<MatchedGap> longest;
    std::uint64_t leavingNs = 0; // Of `aroundNs`, what lay behind the interruptions.
    std::optional<PeriodicGaps> periodic;
};

/// Where some of the gaps' time went.
struct GapPart {
    static void fields(auto& self, auto&& visit) {
        visit("id", self.id);
        visit("label", self.label);
        visit("ns", self.ns);
        visit("estimate", self.isEstimate);
    }

    std::string id;
    std::string label;
    std::uint64_t ns = 0;
    bool isEstimate = false;
};

/// They add up to the time of all gaps.
std::vector<GapPart> partsOf(const GapAccount& account, bool isVirtual);

/// Matches gaps to interruptions by the time that they share. Nothing is shared out by estimate.
class GapMatcher {
public:
    /// Gaps come in the order of time. Interruptions may come in any, and before or after them.
    void add(Gap gap) { gaps_.push_back(gap); }
    void add(const Interruption& interruption);
    /// Books the gaps that ended before `ns`. All interruptions up to then must have been added.
    void settle(std::uint64_t ns);

    GapAccount account() const;

private:
    struct Known {
        std::uint64_t startNs = 0;
        std::uint64_t largestNs = 0;
        Cause largest;
    };

    void match(Gap gap);
    void addSilent(Gap gap);

    std::deque<Gap> gaps_;
    std::map<std::uint64_t, Known> interruptions_; // By their ends.
    GapAccount account_;
    std::deque<std::uint64_t> silentStartsNs_; // The latest.
    std::uint64_t firstSilentNs_ = 0;
    // The rates at which kernels tick: 1000, 300, 250 and 100 Hz.
    std::array<PeriodicGaps, 4> periodic_{{{1'000'000}, {3'333'333}, {4'000'000}, {10'000'000}}};
};

} // namespace coreshield
