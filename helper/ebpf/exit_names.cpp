#include "helper/ebpf/exit_names.h"

#include "base/text.h"

#include <array>
#include <fmt/format.h>
#include <linux/kvm.h>
#include <map>

#ifdef __x86_64__
#include <asm/svm.h>
#include <asm/vmx.h>
#else
#define SVM_EXIT_REASONS
#define VMX_EXIT_REASONS
#endif

namespace coreshield {
namespace {

using ExitNames = std::map<std::int64_t, const char*>;

/// In the order of `enum cs_exit_kind`.
const ExitNames& namesFor(std::size_t kind) {
    static const std::array<ExitNames, 5> names{
        ExitNames{VMX_EXIT_REASONS}, ExitNames{SVM_EXIT_REASONS},
        ExitNames{{1, "poll-irq"},
                  {5, "kick-cpu"},
                  {9, "clock-pairing"},
                  {10, "send-ipi"},
                  {11, "sched-yield"},
                  {12, "map-gpa-range"}},
        // From Hyper-V's Top Level Functional Specification.
        ExitNames{{0x02, "hv-flush-space"},
                  {0x03, "hv-flush-list"},
                  {0x08, "hv-long-spin-wait"},
                  {0x0b, "hv-send-ipi"},
                  {0x13, "hv-flush-space-ex"},
                  {0x14, "hv-flush-list-ex"},
                  {0x15, "hv-send-ipi-ex"},
                  {0x5c, "hv-post-message"},
                  {0x5d, "hv-signal-event"}},
        ExitNames{{KVM_EXIT_IO, "io"},
                  {KVM_EXIT_HYPERCALL, "hypercall"},
                  {KVM_EXIT_DEBUG, "debug"},
                  {KVM_EXIT_HLT, "hlt"},
                  {KVM_EXIT_MMIO, "mmio"},
                  {KVM_EXIT_IRQ_WINDOW_OPEN, "irq_window_open"},
                  {KVM_EXIT_SHUTDOWN, "shutdown"},
                  {KVM_EXIT_FAIL_ENTRY, "fail_entry"},
                  {KVM_EXIT_INTR, "signal"},
                  {KVM_EXIT_TPR_ACCESS, "tpr_access"},
                  {KVM_EXIT_INTERNAL_ERROR, "internal_error"},
                  {KVM_EXIT_SYSTEM_EVENT, "system_event"},
                  {KVM_EXIT_IOAPIC_EOI, "ioapic_eoi"},
                  {KVM_EXIT_HYPERV, "hyperv"},
                  {KVM_EXIT_X86_RDMSR, "rdmsr"},
                  {KVM_EXIT_X86_WRMSR, "wrmsr"},
                  {KVM_EXIT_DIRTY_RING_FULL, "dirty_ring_full"},
                  {KVM_EXIT_X86_BUS_LOCK, "bus_lock"}}};
    return names.at(kind);
}

} // namespace

std::string nameExit(const cs_exit_key& key) {
    const ExitNames& names = namesFor(key.kind);
    if (const auto found = names.find(key.code); found != names.end()) {
        return lowerCase(found->second);
    }
    const char* prefix = key.kind == CS_EXIT_HYPERV_HYPERCALL ? "hv-" : "";
    return key.code == CS_CODE_OTHER ? fmt::format("{}other", prefix)
                                     : fmt::format("{}{}", prefix, key.code);
}

} // namespace coreshield
