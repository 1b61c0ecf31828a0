#pragma once

#include "base/clock.h"

namespace coreshield {

/// How far back the window remembers, in seconds.
inline constexpr double historyLength = 3600;

enum class Retention { LastHour, All };

/// A range of CLOCK_MONOTONIC, in seconds.
struct Span {
    double length() const { return to - from; }
    bool includes(Span other) const { return from <= other.from && other.to <= to; }
    bool operator==(const Span&) const = default;

    double from = 0;
    double to = 0;
};

} // namespace coreshield
