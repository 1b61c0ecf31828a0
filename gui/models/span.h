#pragma once

#include <chrono>
#include <cstdint>

namespace coreshield {

/// How far back the window remembers, in seconds.
inline constexpr double historyLength = 3600;

inline double secondsOf(std::uint64_t ns) {
    return static_cast<double>(ns) / 1e9;
}

/// A stretch of CLOCK_MONOTONIC, in seconds.
struct Span {
    double length() const { return to - from; }
    bool operator==(const Span&) const = default;

    double from = 0;
    double to = 0;
};

} // namespace coreshield
