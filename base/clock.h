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

inline std::uint64_t nanosecondsOn(clockid_t clock) {
    timespec now{};
    clock_gettime(clock, &now);
    return static_cast<std::uint64_t>((now.tv_sec * 1'000'000'000LL) + now.tv_nsec);
}

/// The CPU time that the calling thread has used.
inline std::uint64_t threadCpuNs() {
    return nanosecondsOn(CLOCK_THREAD_CPUTIME_ID);
}

/// A moment on CLOCK_BOOTTIME, by which /proc dates a task's start, if no suspend came since.
inline std::uint64_t bootNsAt(std::uint64_t momentNs) {
    const std::uint64_t sinceNs = monotonicNs() - momentNs;
    return nanosecondsOn(CLOCK_BOOTTIME) - sinceNs;
}

/// For display only: it can step either way. Order and filter by monotonicNs().
inline std::uint64_t unixTimeNs() {
    return nanosecondsOn<std::chrono::system_clock>();
}

/// The time of day of a moment on CLOCK_MONOTONIC, if no suspend or step of the clock came since.
inline std::uint64_t unixNsAt(std::uint64_t momentNs) {
    return unixTimeNs() - monotonicNs() + momentNs;
}

inline std::tm localTime(std::uint64_t unixSeconds) {
    const auto time = static_cast<std::time_t>(unixSeconds);
    std::tm parts{};
    localtime_r(&time, &parts);
    return parts;
}

inline double secondsOf(std::uint64_t ns) {
    return static_cast<double>(ns) / 1e9;
}

} // namespace coreshield
