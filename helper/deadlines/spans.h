#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <utility>

namespace coreshield {

/// On CLOCK_MONOTONIC.
struct Interval {
    std::uint64_t lengthNs() const { return toNs - fromNs; }

    std::uint64_t fromNs = 0;
    std::uint64_t toNs = 0;
};

/// The latest intervals of one kind, in order and without overlap, each with a value.
template <class Value>
class Spans {
public:
    static constexpr std::size_t maxSpans = 32768;

    struct Span {
        Interval time;
        Value value;
    };

    /// What overlaps the last one is cut off.
    void add(Interval time, const Value& value) {
        time.fromNs = std::max(time.fromNs, endNs());
        if (time.fromNs < time.toNs) {
            spans_.push_back({time, value});
        }
        if (spans_.size() > maxSpans) {
            spans_.pop_front();
        }
    }

    void forgetBefore(std::uint64_t ns) {
        while (spans_.size() > 1 && spans_.front().time.toNs < ns) {
            spans_.pop_front();
        }
    }

    std::uint64_t endNs() const { return spans_.empty() ? 0 : spans_.back().time.toNs; }
    std::size_t size() const { return spans_.size(); }

    /// Divides `time`. `inside` gets each piece that a span covers, with that span, and `outside`
    /// the others.
    void divide(Interval time, const auto& inside, const auto& outside) const {
        auto span = std::ranges::upper_bound(spans_, time.fromNs, {},
                                             [](const Span& each) { return each.time.toNs; });
        for (; span != spans_.end() && span->time.fromNs < time.toNs; ++span) {
            if (time.fromNs < span->time.fromNs) {
                outside(Interval{std::exchange(time.fromNs, span->time.fromNs), span->time.fromNs});
            }
            const std::uint64_t toNs = std::min(time.toNs, span->time.toNs);
            inside(Interval{std::exchange(time.fromNs, toNs), toNs}, *span);
        }
        if (time.fromNs < time.toNs) {
            outside(time);
        }
    }

private:
    std::deque<Span> spans_;
};

} // namespace coreshield
