#include "system/noise.h"

namespace coreshield {
namespace {

/// Idle time in /proc/stat can go backwards.
double gained(std::uint64_t before, std::uint64_t after) {
    return after > before ? static_cast<double>(after - before) : 0;
}

} // namespace

NoiseMeter::NoiseMeter(const Path& root)
    : stat_(root / "proc/stat"), sampler_(root), ticks_(parseCpuTicks(readValue(stat_))) {}

NoiseByCpu NoiseMeter::read(const CpuSet& cpus) {
    const auto before = std::exchange(ticks_, parseCpuTicks(readValue(stat_)));
    NoiseByCpu all;
    for (const CpuSample& sample : sampler_.sample(cpus).cpus) {
        Noise& noise = all[sample.cpu];
        noise.hardIrqs = sample.perSecond(sample.hardIrqs + sample.nmis);
        noise.softIrqs = sample.perSecond(sample.softIrqs);
        if (sample.contextSwitches) {
            noise.switches = sample.perSecond(*sample.contextSwitches);
        }
        if (before.contains(sample.cpu) && ticks_.contains(sample.cpu)) {
            const double busy = gained(before.at(sample.cpu).busy, ticks_.at(sample.cpu).busy);
            const double idle = gained(before.at(sample.cpu).idle, ticks_.at(sample.cpu).idle);
            noise.busy = busy > 0 ? busy / (busy + idle) : 0;
        }
    }
    return all;
}

} // namespace coreshield
