// The probe's loop, and the memory through which it reports.
#pragma once

#include "base/clock.h"
#include "tools/probe/gap_matcher.h"

#include <atomic>
#include <cmath>
#include <thread>

namespace coreshield {

/// What each side writes has cache lines of its own.
struct ProbeMemory {
    static constexpr std::size_t ringSize = std::size_t{1} << 16;

    alignas(64) std::atomic<std::uint64_t> endNs;
    alignas(64) std::atomic<std::uint64_t> taken;
    alignas(64) std::atomic<std::uint64_t> listed;
    alignas(64) std::uint64_t intervalNs;
    std::uint64_t iterations;
    std::uint64_t totalNs;
    std::uint64_t maxNs;
    std::array<std::uint64_t, Histogram::bucketCount> counts;
    std::array<Gap, ringSize> ring;
};

/// The CPU's time-stamp counter is read in less than half the time of the clock.
std::uint64_t readTicks([[maybe_unused]] auto onTsc) {
#ifdef __x86_64__
    if (onTsc) {
        return __builtin_ia32_rdtsc();
    }
#endif
    return monotonicNs();
}

/// The length of a tick of the counter that `read` gives, timed for `span` against the clock.
double measureTickNs(const auto& read, std::chrono::milliseconds span) {
    const auto readBoth = [&] { // The tightest of several, as an interrupt can come between.
        std::map<std::uint64_t, std::pair<std::uint64_t, std::uint64_t>> byWidth;
        for (int round = 0; round < 16; ++round) {
            const std::uint64_t before = read();
            const std::uint64_t ns = monotonicNs();
            byWidth[read() - before] = {before, ns};
        }
        return byWidth.begin()->second;
    };
    const auto [firstTicks, firstNs] = readBoth();
    std::this_thread::sleep_for(span);
    const auto [lastTicks, lastNs] = readBoth();
    return static_cast<double>(lastNs - firstNs) / static_cast<double>(lastTicks - firstTicks);
}

/// Empty unless the kernel keeps its own time by the time-stamp counter. It takes 10 ms.
std::optional<double> measureTscNs();

/// The clock's time at the moment, just past, that the counter read `ticks`. An interruption of
/// `threshold` ticks or more may have come since.
inline std::uint64_t clockAt(std::uint64_t ticks, std::uint64_t threshold, double tickNs) {
    const std::uint64_t ns = monotonicNs();
    const std::uint64_t since = readTicks(true) - ticks;
    return since < threshold
               ? ns
               : monotonicNs() - static_cast<std::uint64_t>(static_cast<double>(since) * tickNs);
}

void noteGap(ProbeMemory& shared, Gap gap, auto listsGaps) {
    ++shared.counts[Histogram::indexOf(gap.lengthNs)];
    shared.totalNs += gap.lengthNs;
    shared.maxNs = std::max(shared.maxNs, gap.lengthNs);
    if (listsGaps) {
        const auto next = shared.listed.load(std::memory_order_relaxed);
        if (next - shared.taken.load(std::memory_order_acquire) < ProbeMemory::ringSize) {
            shared.ring[next % ProbeMemory::ringSize] = gap;
            shared.listed.store(next + 1, std::memory_order_release);
        }
    }
}

/// It allocates nothing, and makes no system call where the clock has a vDSO. With a
/// std::bool_constant for each option, it tests none of them either.
void spinOnTheClock(ProbeMemory& shared, std::uint64_t thresholdNs, double tickNs, auto onTsc,
                    auto listsGaps) {
    constexpr int iterationsPerBatch = 1024;
    const auto threshold =
        static_cast<std::uint64_t>(std::ceil(static_cast<double>(thresholdNs) / tickNs));
    const std::uint64_t firstNs = monotonicNs();
    std::uint64_t earlierNs = firstNs; // No gap of this stretch began before it.
    std::uint64_t nowNs = firstNs;
    std::uint64_t iterations = 0;
    for (std::uint64_t last = readTicks(onTsc);
         nowNs < shared.endNs.load(std::memory_order_relaxed);
         earlierNs = std::exchange(nowNs, monotonicNs())) {
        for (int iteration = 0; iteration < iterationsPerBatch; ++iteration) {
            const std::uint64_t before = std::exchange(last, readTicks(onTsc));
            if (last - before >= threshold) [[unlikely]] {
                // Across a suspend, the counter runs on or starts anew.
                const std::uint64_t endNs = onTsc ? clockAt(last, threshold, tickNs) : last;
                const auto lengthNs =
                    static_cast<std::uint64_t>(std::min(static_cast<double>(last - before) * tickNs,
                                                        static_cast<double>(endNs - earlierNs)));
                noteGap(shared, {endNs - lengthNs, lengthNs}, listsGaps);
            }
        }
        iterations += iterationsPerBatch;
    }
    shared.intervalNs = nowNs - firstNs;
    shared.iterations = iterations;
}

} // namespace coreshield
