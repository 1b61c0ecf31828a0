#pragma once

#include "base/files.h"
#include "model/sample.h"
#include "system/proc_counters.h"

namespace coreshield {

/// Adds steal time to samples, unless no CPU has ever had any: then it seems not to be reported.
class StealMeter {
public:
    /// `root` is where /proc is found.
    explicit StealMeter(const Path& root = "/");

    /// It reads once a second, as the kernel counts in steps of 10 ms, and for the last sample.
    void addTo(Sample& sample, bool isLast);

private:
    Path stat_;
    std::map<Cpu, CpuTicks> ticks_;
    std::uint64_t readNs_;
};

} // namespace coreshield
