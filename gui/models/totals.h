#pragma once

#include "gui/models/span.h"
#include "model/sample.h"

#include <deque>

namespace coreshield {

/// Who took time on the selected CPUs, for any range. Of the last hour, the last two minutes are
/// kept by the sample, and the rest by the second.
class Totals {
public:
    struct Sum {
        Span span; // That of the slices in it; empty if there are none.
        CpuSample total;
        std::optional<Deadlines> deadlines;
    };

    /// The worst interruption of a slice.
    struct Spike {
        Span slice;
        std::uint64_t ns = 0;
        CauseKind kind = CauseKind::Other; // Other if it has no record.
    };

    explicit Totals(Retention retention = Retention::LastHour) : retention_(retention) {}

    void add(const Sample& sample);
    /// Every slice that `span` touches counts whole.
    Sum within(Span span) const;
    /// The highest in each of `columns`.
    std::vector<Spike> spikes(Span span, int columns) const;

private:
    void coarsen(const Sum& slice);

    void forEachIn(Span span, const auto& visit) const;

    Retention retention_;
    std::deque<Sum> coarse_;
    std::deque<Sum> fine_;
};

} // namespace coreshield
