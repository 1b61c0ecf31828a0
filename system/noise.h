// How disturbed each CPU is, by the counts in /proc. Reading them interrupts no CPU.
#pragma once

#include "base/files.h"
#include "system/proc_sampler.h"

namespace coreshield {

struct Noise {
    double eventsPerSecond() const { return hardIrqs + softIrqs + switches.value_or(0); }

    double hardIrqs = 0; // Each per second.
    double softIrqs = 0;
    std::optional<double> switches; // Not every kernel has /proc/schedstat.
    double busy = 0;                // 0 to 1.
};

using NoiseByCpu = std::map<Cpu, Noise>;

class NoiseMeter {
public:
    /// `root` is where /proc is found.
    explicit NoiseMeter(const Path& root = "/");

    /// The means since construction, or since the last call.
    NoiseByCpu read(const CpuSet& cpus);

private:
    Path stat_;
    ProcSampler sampler_;
    std::map<Cpu, CpuTicks> ticks_;
};

} // namespace coreshield
