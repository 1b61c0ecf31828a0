#include "system/noise.h"

namespace coreshield {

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
            noise.busy = ticks_.at(sample.cpu).busyShareSince(before.at(sample.cpu));
        }
    }
    return all;
}

} // namespace coreshield
