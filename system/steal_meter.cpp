#include "system/steal_meter.h"

#include "base/clock.h"

namespace coreshield {

StealMeter::StealMeter(const Path& root)
    : stat_(root / "proc/stat"), ticks_(parseCpuTicks(readValue(stat_))), readNs_(monotonicNs()) {}

void StealMeter::addTo(Sample& sample, bool isLast) {
    constexpr std::uint64_t periodNs = 950'000'000; // Ten samples, even if they run short.
    // By the sample's time, so that the reading goes to the newest of a batch.
    if (!isLast && sample.monotonicNs < readNs_ + periodNs) {
        return;
    }
    const auto before = std::exchange(ticks_, parseCpuTicks(readValue(stat_)));
    const std::uint64_t beforeNs = std::exchange(readNs_, monotonicNs());
    if (!reportsSteal(ticks_)) {
        return;
    }
    for (CpuSample& cpu : sample.cpus) {
        if (before.contains(cpu.cpu) && ticks_.contains(cpu.cpu)) {
            cpu.steal = {readNs_ - beforeNs, ticks_.at(cpu.cpu).stealNsSince(before.at(cpu.cpu))};
        }
    }
}

} // namespace coreshield
