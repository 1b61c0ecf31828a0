#pragma once

#include "base/files.h"
#include "model/sample.h"
#include "system/proc_counters.h"

namespace coreshield {

/// Samples from /proc, for when eBPF is not to be had. It counts; it cannot time.
class ProcSampler {
public:
    /// `root` is where /proc is found.
    explicit ProcSampler(Path root = "/");

    /// What happened since construction, or since the last call.
    Sample sample(const CpuSet& cpus);

private:
    struct Reading {
        std::uint64_t monotonicNs = 0;
        CounterTable interrupts;
        CounterTable softirqs;
        std::map<Cpu, std::uint64_t> switches;
    };

    Reading read() const;

    Path root_;
    Reading last_;
};

} // namespace coreshield
