// Interrupt sources, named as /proc/interrupts and /proc/softirqs name them.
#pragma once

#include "bpf/monitor_abi.h"
#include "model/sample.h"

#include <map>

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

/// The IRQ that a kernel thread of this name, such as "irq/24-eth0", is the handler of.
std::optional<std::uint32_t> irqOfThread(std::string_view name);

/// On arm64 and under Xen, IPIs arrive as IRQ lines.
class IpiLines {
public:
    static IpiLines find();

    /// The vector that does the same on x86; any other source stays as it is.
    std::uint32_t vectorOf(std::uint32_t source) const;

private:
    std::map<std::uint32_t, std::uint32_t> vectors_;
};

} // namespace coreshield
