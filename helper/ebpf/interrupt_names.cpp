#include "helper/ebpf/interrupt_names.h"

#include "base/files.h"
#include "base/text.h"

#include <fmt/format.h>

namespace coreshield {

const std::array<VectorName, CS_VECTORS> vectorNames{{
    {"LOC", "Local timer interrupts", "local_timer"},
    {"RES", "Rescheduling interrupts", "reschedule"},
    {"CAL", "Function call interrupts", "call_function call_function_single"},
    {"IWI", "IRQ work interrupts", "irq_work"},
    {"PLT", "Platform interrupts", "x86_platform_ipi"},
    {"SPU", "Spurious interrupts", "spurious_apic"},
    {"ERR", "APIC error interrupts", "error_apic"},
    {"TRM", "Thermal event interrupts", "thermal_apic"},
    {"THR", "Threshold APIC interrupts", "threshold_apic"},
    {"DFR", "Deferred error APIC interrupts", "deferred_error_apic"},
    {"HYP", "Hypervisor callback interrupts",
     "hyperv_callback kvm_asyncpf_interrupt xen_hvm_callback"},
    {"HVS", "Hyper-V timer interrupts", "hyperv_stimer0"},
    {"HRE", "Hyper-V re-enlightenment interrupts", "hyperv_reenlightenment"},
    {"PIW", "Posted-interrupt wakeup events", "kvm_posted_intr_wakeup_ipi"},
}};

InterruptUsage nameVector(std::size_t vector) {
    return {.name = vectorNames.at(vector).row, .description = vectorNames.at(vector).description};
}

InterruptUsage nameSoftirq(std::size_t kind) {
    constexpr std::array names{"HI",       "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                               "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
    return {.name = kind < names.size() ? names.at(kind) : std::to_string(kind)};
}

InterruptUsage nameHypercall(std::size_t kind) {
    return kind == CS_HYPERCALL_IPI ? InterruptUsage{"send-ipi", "Hypercalls that send IPIs"}
                                    : InterruptUsage{"flush-tlb", "Hypercalls that flush TLBs"};
}

InterruptUsage nameLine(std::uint32_t irq) {
    return {.name = std::to_string(irq),
            .description =
                printable(readValue(fmt::format("/sys/kernel/irq/{}/actions", irq)), 80)};
}

} // namespace coreshield
