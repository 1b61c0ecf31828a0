#include "gui/models/totals.h"

#include <algorithm>

namespace coreshield {
namespace {

constexpr double fineSeconds = 120;
constexpr double coarseSliceSeconds = 0.95; // Ten samples, even if they run short.
constexpr std::size_t mostRows = 200;
constexpr std::size_t mostCoarseRows = 32;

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

void shrink(CpuSample& total, std::size_t most) {
    total.tidy(most);
    keepCostliest(total.hardSources, most);
    total = CpuSample(total); // A copy has no spare capacity.
}

} // namespace

void Totals::add(const Sample& sample) {
    const double end = secondsOf(sample.monotonicNs);
    Sum& slice = fine_.emplace_back();
    slice.span = {end, end};
    for (const CpuSample& cpu : sample.cpus) {
        slice.span.from = std::min(slice.span.from, end - secondsOf(cpu.intervalNs));
        slice.total.add(cpu);
    }
    shrink(slice.total, mostRows);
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
    second.span.to = slice.span.to;
    second.total.add(slice.total);
    if (second.span.length() >= coarseSliceSeconds) {
        shrink(second.total, mostCoarseRows);
    }
}

Totals::Sum Totals::within(Span span) const {
    constexpr std::size_t rowsPerTidy = 20'000;
    constexpr double hair = 1e-6; // Touching at an end is no overlap, in spite of rounding.
    Sum sum;
    for (const auto* slices : {&coarse_, &fine_}) {
        auto slice = std::ranges::upper_bound(*slices, span.from + hair, {},
                                              [](const Sum& each) { return each.span.to; });
        for (; slice != slices->end() && slice->span.from < span.to - hair; ++slice) {
            sum.span = {sum.total.intervalNs == 0 ? slice->span.from : sum.span.from,
                        slice->span.to};
            sum.total.add(slice->total);
            if (sum.total.tasks.size() + sum.total.hardSources.size() > rowsPerTidy) {
                sum.total.tidy(rowsPerTidy / 2);
            }
        }
    }
    sum.total.tidy(mostRows);
    return sum;
}

} // namespace coreshield
