#include "gui/models/history.h"

#include "common/clock.h"

#include <algorithm>

namespace coreshield {
namespace {

using std::chrono::nanoseconds;

constexpr std::size_t maxListedTasks = 200;

std::uint64_t lengthOf(const Sample& sample) {
    std::uint64_t longest = 0;
    for (const CpuSample& cpu : sample.cpus) {
        longest = std::max(longest, cpu.intervalNs);
    }
    return longest;
}

} // namespace

void History::add(const Sample& sample) {
    if (sample.source != source_) {
        *this = {};
        source_ = sample.source;
    }
    lostEvents_ += sample.lostEvents;
    recent_.push_back(sample);
    while (nanoseconds(sample.monotonicNs - recent_.front().monotonicNs) >= totalSpan) {
        recent_.pop_front();
    }

    // A sample cut short, by a change of subscription, would turn one event into a spike.
    Point point{.endNs = sample.monotonicNs, .lengthNs = lengthOf(sample)};
    if (nanoseconds(point.lengthNs) < samplePeriod / 2) {
        return;
    }
    for (const CpuSample& cpu : sample.cpus) {
        const std::array<std::optional<std::uint64_t>, 3> counts{cpu.hardIrqs, cpu.softIrqs,
                                                                 cpu.contextSwitches};
        for (std::size_t index = 0; index < counts.size(); ++index) {
            if (const auto& count = counts.at(index)) {
                point.rates.at(index) = point.rates.at(index).value_or(0) + cpu.perSecond(*count);
            }
        }
    }
    points_.push_back(point);
    while (nanoseconds(point.endNs - points_.front().endNs) > chartSpan) {
        points_.pop_front();
    }
}

QList<QPointF> History::series(Rate rate) const {
    QList<QPointF> series;
    for (const Point& point : points_) {
        if (const auto& value = point.rates.at(static_cast<std::size_t>(rate))) {
            series.append({-static_cast<double>(points_.back().endNs - point.endNs) / 1e9, *value});
        }
    }
    return series;
}

std::optional<double> History::current(Rate rate) const {
    double events = 0;
    double seconds = 0;
    for (auto point = points_.rbegin(); point != points_.rend() && seconds < 1; ++point) {
        if (const auto& value = point->rates.at(static_cast<std::size_t>(rate))) {
            events += *value * static_cast<double>(point->lengthNs) / 1e9;
            seconds += static_cast<double>(point->lengthNs) / 1e9;
        }
    }
    return seconds > 0 ? std::optional(events / seconds) : std::nullopt;
}

CpuSample History::total() const {
    CpuSample total;
    for (const Sample& sample : recent_) {
        for (const CpuSample& cpu : sample.cpus) {
            total.add(cpu);
        }
    }
    total.tidy(maxListedTasks);
    return total;
}

nanoseconds History::totalCovers() const {
    nanoseconds covered{};
    for (const Sample& sample : recent_) {
        covered += nanoseconds(lengthOf(sample));
    }
    return covered;
}

} // namespace coreshield
