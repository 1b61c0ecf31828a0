#pragma once

#include "base/cpu_set.h"
#include "base/files.h"
#include "model/platform_facts.h"

namespace coreshield {

/// Counts through perf, on the boot CPU. An SMI stops all CPUs, so any one will do.
class SmiCounter {
public:
    SmiCounter();

    /// Throws if the machine has no such counter. The calling thread visits the counter's CPU,
    /// since to read it from another would take an IPI.
    SmiCount read() const;

private:
    Cpu cpu_;
    FileDescriptor event_;
};

} // namespace coreshield
