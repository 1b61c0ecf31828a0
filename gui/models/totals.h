#pragma once

#include "common/sample.h"
#include "gui/models/span.h"

#include <deque>

namespace coreshield {

/// Who took time on the selected CPUs, for any stretch of the last hour. The last two minutes are
/// kept by the sample, and the rest by the second.
class Totals {
public:
    struct Sum {
        Span span; // That of the slices in it; empty if there are none.
        CpuSample total;
    };

    void add(const Sample& sample);
    /// Every slice that `span` touches counts whole.
    Sum within(Span span) const;

private:
    void coarsen(const Sum& slice);

    std::deque<Sum> coarse_;
    std::deque<Sum> fine_;
};

} // namespace coreshield
