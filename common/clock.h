#pragma once

#include <chrono>
#include <cstdint>

namespace coreshield {

/// How often the helper, and the /proc fallback, deliver a sample.
inline constexpr std::chrono::milliseconds samplePeriod{100};

template <class Clock>
std::uint64_t nanosecondsOn() {
    return static_cast<std::uint64_t>(
        std::chrono::nanoseconds(Clock::now().time_since_epoch()).count());
}

/// CLOCK_MONOTONIC, which is also what the eBPF programs read.
inline std::uint64_t monotonicNs() {
    return nanosecondsOn<std::chrono::steady_clock>();
}

inline std::uint64_t unixTimeNs() {
    return nanosecondsOn<std::chrono::system_clock>();
}

} // namespace coreshield
