// Interrupt sources, named as /proc/interrupts and /proc/softirqs name them.
#pragma once

#include "bpf/monitor_abi.h"
#include "model/sample.h"

namespace coreshield {

struct VectorName {
    const char* row;
    const char* description;
    const char* hooks; // The hook pairs in bpf/monitor_interrupts.h that count it.
};

/// In the order of `enum cs_vector`.
extern const std::array<VectorName, CS_VECTORS> vectorNames;

InterruptUsage nameVector(std::size_t vector);
InterruptUsage nameSoftirq(std::size_t kind);
InterruptUsage nameLine(std::uint32_t irq);
InterruptUsage nameHypercall(std::size_t kind);

} // namespace coreshield
