#include "helper/ebpf/interrupt_names.h"

#include "base/text.h"
#include "model/irq_role.h"
#include "system/kernel.h"

#include <fmt/format.h>

namespace coreshield {
namespace {

struct ArmIpi {
    const char* description;
    IrqRole role = IrqRole::OtherIpi;
};

/// By the number that /proc/interrupts gives them, which is the interrupt controller's.
constexpr std::array armIpis{ArmIpi{"Rescheduling interrupts", IrqRole::Reschedule},
                             ArmIpi{"Function call interrupts", IrqRole::FunctionCall},
                             ArmIpi{"CPU stop interrupts"},
                             ArmIpi{"CPU stop NMIs"},
                             ArmIpi{"Timer broadcast interrupts"},
                             ArmIpi{"IRQ work interrupts", IrqRole::IrqWork},
                             ArmIpi{"CPU backtrace interrupts"},
                             ArmIpi{"KGDB roundup interrupts"}};

struct Line {
    explicit Line(std::uint32_t irq) {
        const Path folder = kernel().root / fmt::format("sys/kernel/irq/{}", irq);
        const std::string handlers = printable(readValue(folder / "actions"), 80);
        row = {std::to_string(irq), handlers};
        role = roleOfIrq(handlers);
        if (const auto number = handlers == "IPI"
                                    ? toNumber<std::size_t>(readValue(folder / "hwirq"))
                                    : std::nullopt;
            number && *number < armIpis.size()) {
            row = {fmt::format("IPI{}", *number), armIpis.at(*number).description};
            role = armIpis.at(*number).role;
        }
    }

    InterruptUsage row;
    IrqRole role;
};

} // namespace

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
    return Line(irq).row;
}

std::optional<std::uint32_t> irqOfThread(std::string_view name) {
    return name.starts_with("irq/") ? toNumber<std::uint32_t>(cut(name.substr(4), '-').first)
                                    : std::nullopt;
}

IpiLines IpiLines::find() {
    const std::map<IrqRole, cs_vector> vectors{{IrqRole::Reschedule, CS_VECTOR_RESCHEDULE},
                                               {IrqRole::FunctionCall, CS_VECTOR_CALL_FUNCTION},
                                               {IrqRole::IrqWork, CS_VECTOR_IRQ_WORK}};
    IpiLines lines;
    for (const std::string& name : listFolder(kernel().root / "sys/kernel/irq")) {
        const auto irq = toNumber<std::uint32_t>(name).value_or(0);
        if (const auto vector = vectors.find(Line(irq).role); vector != vectors.end()) {
            lines.vectors_[CS_VECTORS + irq] = vector->second;
        }
    }
    return lines;
}

std::uint32_t IpiLines::vectorOf(std::uint32_t source) const {
    const auto found = vectors_.find(source);
    return found != vectors_.end() ? found->second : source;
}

} // namespace coreshield
