// The probe's loop, and the memory through which it reports.
#pragma once

#include "common/clock.h"
#include "common/trace/gap_ledger.h"

#include <atomic>

namespace coreshield {

/// What each side writes has cache lines of its own.
struct ProbeMemory {
    static constexpr std::size_t ringSize = std::size_t{1} << 16;

    alignas(64) std::atomic<std::uint64_t> endNs;
    alignas(64) std::atomic<std::uint64_t> taken;
    alignas(64) std::atomic<std::uint64_t> listed;
    alignas(64) std::uint64_t intervalNs;
    std::uint64_t turns;
    std::uint64_t totalNs;
    std::uint64_t maxNs;
    std::array<std::uint64_t, Histogram::bucketCount> counts;
    std::array<Gap, ringSize> ring;
};

/// It allocates nothing, and makes no system call where the clock has a vDSO. With a
/// std::bool_constant for `listsGaps`, it tests no option either.
void spinOnTheClock(ProbeMemory& shared, std::uint64_t thresholdNs, auto listsGaps) {
    const std::uint64_t first = monotonicNs();
    std::uint64_t last = first;
    std::uint64_t turns = 0;
    for (; last < shared.endNs.load(std::memory_order_relaxed); ++turns) {
        const std::uint64_t before = std::exchange(last, monotonicNs());
        if (const std::uint64_t length = last - before; length >= thresholdNs) [[unlikely]] {
            ++shared.counts[Histogram::indexOf(length)];
            shared.totalNs += length;
            shared.maxNs = std::max(shared.maxNs, length);
            if (listsGaps) {
                const auto next = shared.listed.load(std::memory_order_relaxed);
                if (next - shared.taken.load(std::memory_order_acquire) < ProbeMemory::ringSize) {
                    shared.ring[next % ProbeMemory::ringSize] = {before, length};
                    shared.listed.store(next + 1, std::memory_order_release);
                }
            }
        }
    }
    shared.intervalNs = last - first;
    shared.turns = turns;
}

} // namespace coreshield
