#pragma once

#include "common/sample.h"

#include <QList>
#include <QPointF>
#include <chrono>
#include <deque>

namespace coreshield {

/// The latest samples of the selected CPUs, taken together.
class History {
public:
    static constexpr std::chrono::seconds chartSpan{60};
    static constexpr std::chrono::seconds totalSpan{10};

    enum class Rate { HardIrqs, SoftIrqs, Switches };

    /// A sample from another source starts the history anew: the two do not add up.
    void add(const Sample& sample);
    /// Leaves the charts, and starts the totals anew.
    void restartTotals() { recent_.clear(); }

    /// Events per second against seconds before the latest sample. Empty if not measured.
    QList<QPointF> series(Rate rate) const;
    /// The mean over the last second.
    std::optional<double> current(Rate rate) const;

    /// The sum over `totalSpan`, or as much of it as there is.
    CpuSample total() const;
    std::chrono::nanoseconds totalCovers() const;
    std::uint64_t lostEvents() const { return lostEvents_; }

private:
    struct Point {
        std::uint64_t endNs = 0;
        std::uint64_t lengthNs = 0;
        std::array<std::optional<double>, 3> rates;
    };

    Source source_ = Source::Ebpf;
    std::deque<Point> points_;
    std::deque<Sample> recent_;
    std::uint64_t lostEvents_ = 0;
};

} // namespace coreshield
