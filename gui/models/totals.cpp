#include "gui/models/totals.h"

#include <algorithm>
#include <cmath>

namespace coreshield {
namespace {

constexpr double fineSeconds = 120;
constexpr double coarseSliceSeconds = 0.95; // Ten samples, even if they run short.

struct Limits {
    std::size_t rows;
    std::size_t causes;
    std::size_t records;
    std::size_t misses;
};

constexpr Limits fineLimits{200, Interruptions::maxCauses, 8, 16};
constexpr Limits coarseLimits{32, 12, 2, 4};

/// The rest go into a row without a name.
void keepCostliest(std::vector<InterruptUsage>& rows, std::size_t most) {
    if (rows.size() > most) {
        InterruptUsage rest;
        for (; rows.size() > most; rows.pop_back()) {
            rest.count += rows.back().count;
            rest.ns += rows.back().ns;
        }
        rows.push_back(rest);
    }
}

void absorb(Totals::Sum& sum, const Totals::Sum& later) {
    sum.span.to = later.span.to;
    sum.total.add(later.total);
    if (later.deadlines) {
        (sum.deadlines ? *sum.deadlines : sum.deadlines.emplace()) += *later.deadlines;
    }
}

void shrink(Totals::Sum& sum, Limits limits) {
    CpuSample& total = sum.total;
    total.tidy(limits.rows);
    keepCostliest(total.hardSources, limits.rows);
    if (auto& traced = total.interruptions) {
        traced->tidy(limits.causes);
        traced->keepLongest(limits.records);
        for (CauseTally& tally : traced->causes) {
            tally.advice.clear(); // A sum gets it back.
        }
    }
    if (sum.deadlines) {
        sum.deadlines->tidy(limits.misses);
    }
    sum = Totals::Sum(sum); // A copy has no spare capacity.
}

} // namespace

void Totals::add(const Sample& sample) {
    const double end = secondsOf(sample.monotonicNs);
    fine_.push_back({{secondsOf(sample.startNs()), end}, sample.merged(), sample.deadlines});
    shrink(fine_.back(), fineLimits);
    if (retention_ == Retention::All) {
        return;
    }
    for (; fine_.front().span.to < end - fineSeconds; fine_.pop_front()) {
        coarsen(fine_.front());
    }
    while (!coarse_.empty() && coarse_.front().span.to < end - historyLength) {
        coarse_.pop_front();
    }
}

void Totals::coarsen(const Sum& slice) {
    if (coarse_.empty() || coarse_.back().span.length() >= coarseSliceSeconds) {
        coarse_.emplace_back().span = slice.span;
    }
    Sum& second = coarse_.back();
    absorb(second, slice);
    if (second.span.length() >= coarseSliceSeconds) {
        shrink(second, coarseLimits);
    }
}

void Totals::forEachIn(Span span, const auto& visit) const {
    constexpr double epsilon = 1e-6; // Touching at an end is no overlap, in spite of rounding.
    for (const auto* slices : {&coarse_, &fine_}) {
        auto slice = std::ranges::upper_bound(*slices, span.from + epsilon, {},
                                              [](const Sum& each) { return each.span.to; });
        for (; slice != slices->end() && slice->span.from < span.to - epsilon; ++slice) {
            visit(*slice);
        }
    }
}

Totals::Sum Totals::within(Span span) const {
    constexpr std::size_t rowsPerTidy = 20'000;
    constexpr std::size_t causesPerTidy = 2000;
    Sum sum;
    CpuSample& total = sum.total;
    forEachIn(span, [&](const Sum& slice) {
        sum.span.from = total.intervalNs == 0 ? slice.span.from : sum.span.from;
        absorb(sum, slice);
        if (sum.deadlines &&
            sum.deadlines->misses.size() + sum.deadlines->loops.size() > causesPerTidy) {
            sum.deadlines->tidy(Deadlines::maxMissesPerSample);
        }
        if (total.tasks.size() + total.hardSources.size() > rowsPerTidy ||
            total.vcpus.size() > causesPerTidy ||
            (total.interruptions && total.interruptions->causes.size() > causesPerTidy)) {
            total.tidy(rowsPerTidy / 2);
        }
    });
    total.tidy(fineLimits.rows);
    if (sum.deadlines) {
        sum.deadlines->tidy(Deadlines::maxMissesPerSample);
    }
    return sum;
}

std::vector<Totals::Spike> Totals::spikes(Span span, int columns) const {
    // Columns are counted from the clock's zero, so that they do not shimmer as the chart moves.
    const auto columnOf = [&](Span slice) {
        return std::floor(slice.to * std::max(columns, 1) / span.length());
    };
    std::vector<Spike> found;
    forEachIn(span, [&](const Sum& slice) {
        const auto& traced = slice.total.interruptions;
        if (!traced || traced->worstNs() == 0) {
            return;
        }
        // One that is not over will get its own spike, so it shows only where none ended.
        const std::uint64_t ns = traced->lengths.count > 0 ? traced->lengths.maxNs : traced->openNs;
        const Spike spike{slice.span, ns,
                          traced->records.empty() ? CauseKind::Other
                                                  : traced->records[0].mainCause().kind};
        if (found.empty() || columnOf(found.back().slice) != columnOf(spike.slice)) {
            found.push_back(spike);
        } else if (spike.ns > found.back().ns) {
            found.back() = spike;
        }
    });
    return found;
}

} // namespace coreshield
