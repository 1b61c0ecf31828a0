#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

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

/// The CPU time that the calling thread has used.
inline std::uint64_t threadCpuNs() {
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return static_cast<std::uint64_t>((used.tv_sec * 1'000'000'000LL) + used.tv_nsec);
}

inline std::uint64_t unixTimeNs() {
    return nanosecondsOn<std::chrono::system_clock>();
}

/// The time of day of a moment on CLOCK_MONOTONIC, if no suspend or step of the clock came since.
inline std::uint64_t unixNsAt(std::uint64_t momentNs) {
    return unixTimeNs() - monotonicNs() + momentNs;
}

inline double secondsOf(std::uint64_t ns) {
    return static_cast<double>(ns) / 1e9;
}

} // namespace coreshield
