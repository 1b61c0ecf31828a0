#include "model/cause.h"

#include "base/fields.h"
#include "base/text.h"
#include "base/translation.h"
#include "model/irq_role.h"

#include <fmt/ranges.h>

namespace coreshield {
namespace {

std::string adviceFor(Reason reason) {
    switch (reason) {
    case Reason::Reschedule:
        return translate("causes", "Another CPU woke a task here: protect the core, and have the "
                                   "workload spin if it is the one woken.");
    case Reason::FunctionCall:
        return translate("causes", "Another CPU made this one run a function: have the sender, "
                                   "often a monitoring tool, ask less often.");
    case Reason::TlbShootdown:
        return translate("causes", "Another thread of this process changed its memory map: avoid "
                                   "munmap, mprotect and madvise while it works.");
    case Reason::IrqWork:
        return translate("causes", "The kernel put off work to an interrupt of its own: stop perf, "
                                   "tracing or frequency scaling on this core.");
    case Reason::Tick:
        return translate("causes",
                         "The tick stops while one task runs alone and stays out of the kernel.");
    case Reason::TickNotNohzFull:
        return translate(
            "causes",
            "Boot with this CPU in nohz_full=, and the tick stops while one task runs alone.");
    case Reason::TickSeveralTasks:
        return translate("causes", "The tick runs because several tasks want this CPU: protect it, "
                                   "and run one thread there.");
    case Reason::TickPosixTimer:
        return translate(
            "causes",
            "The tick runs for a CPU-time timer or limit: remove it, as with ulimit -t unlimited.");
    case Reason::TickPerf:
        return translate("causes", "The tick runs for perf events: stop profiling this CPU.");
    case Reason::TickUnstableClock:
        return translate("causes", "The tick runs because the kernel distrusts the TSC: if it is "
                                   "sound, boot with tsc=reliable.");
    case Reason::TickRcu:
        return translate("causes", "The tick runs because RCU waits for this CPU: keep the "
                                   "workload out of long system calls.");
    case Reason::Ksm:
        return translate("causes", "KSM merges equal pages of memory: write 0 to "
                                   "/sys/kernel/mm/ksm/run, or give a VM libvirt's nosharepages.");
    case Reason::Khugepaged:
        return translate("causes", "khugepaged joins pages into huge ones: write never to "
                                   "/sys/kernel/mm/transparent_hugepage/enabled, or have the "
                                   "workload call prctl(PR_SET_THP_DISABLE).");
    case Reason::CoreShield:
        return translate("causes",
                         "This is Core Shield's own noise: begin to count VM exits before you "
                         "protect, and run no overhead or change of protection during the work.");
    }
    return {};
}

bool isDevice(const Cause& cause) {
    return isDecimal(cause.name) && roleOfIrq(cause.description) == IrqRole::Device;
}

std::optional<std::string> senderOf(const std::optional<Reason>& reason) {
    if (reason == Reason::CoreShield) {
        return "Core Shield";
    }
    if (reason == Reason::Ksm || reason == Reason::Khugepaged) {
        return reason == Reason::Ksm ? "KSM" : "khugepaged";
    }
    return std::nullopt;
}

std::string adviceForHardIrq(const Cause& cause) {
    if (isDevice(cause)) {
        return translate("causes", "Protect the core to move this IRQ; if it stays, do the "
                                   "device's I/O from another CPU.");
    }
    if (cause.name == "LOC" || cause.name == "HVS" ||
        roleOfIrq(cause.description) == IrqRole::Timer) {
        return translate(
            "causes",
            "A timer fires on the CPU that set it: keep sleeps and time-outs off this one.");
    }
    return translate(
        "causes", "This comes from the platform or the hypervisor, and no setting here moves it.");
}

/// For the causes whose usual advice is to protect the core.
std::string adviceOnAProtectedCore(const Cause& cause) {
    switch (cause.kind) {
    case CauseKind::Task:
        return translate("causes", "The core is protected, so this program was admitted too, or "
                                   "has since been evicted: give each workload a CPU of its own.");
    case CauseKind::KernelThread:
        return translate("causes", "This kernel thread is bound to the core, and runs for timers, "
                                   "I/O or memory work begun there: begin them on another CPU.");
    case CauseKind::HardIrq:
        if (cause.reason == Reason::Reschedule) {
            return translate("causes", "Another CPU woke a task here: have the workload spin if it "
                                       "is the one woken.");
        }
        return cause.reason ? translate("causes", "The tick runs because several threads want "
                                                  "this CPU: run only one there.")
                            : translate("causes", "Protection could not move this IRQ: do the "
                                                  "device's I/O from another CPU.");
    case CauseKind::Nmi:
        return translate("causes", "The lockup watchdog is off here already: stop any profiler.");
    case CauseKind::Idle:
        return translate("causes", "Have the workload spin and not sleep, or add the option "
                                   "shallow-idle to the protection if it lacks that.");
    default:
        return translate("causes", "These are many small causes: see to the named ones first.");
    }
}

} // namespace

std::string Actor::schedulingText() const {
    if (!policy) {
        return {};
    }
    const std::string kind(nameOf(*policy));
    return priority == 0 ? kind
                         : fmt::format("{} {}{}", kind, isRealTime() ? "" : "nice ", priority);
}

std::string Cause::label() const {
    std::string text;
    switch (kind) {
    case CauseKind::Other:
        return translate("causes", "(other causes)");
    case CauseKind::Idle:
        return translate("causes", "Waking from idle");
    case CauseKind::KernelExit:
        return translate("causes", "Leaving the interrupt");
    case CauseKind::SoftIrq:
        text = filled(translate("causes", "Soft IRQ %1"), name);
        break;
    case CauseKind::HardIrq:
        if (const auto sender = senderOf(reason)) {
            text = filled(translate("causes", "IPI from %1"), *sender);
            break;
        }
        if (reason == Reason::TlbShootdown) {
            return translate("causes", "TLB shootdown");
        }
        text = description.empty() ? name : description.substr(0, description.find(" interrupts"));
        text =
            isDecimal(name) ? filled(translate("causes", "IRQ %1 (%2)"), name, description) : text;
        break;
    default:
        text = name;
    }
    return functions.empty() ? text : fmt::format("{}: {}", text, fmt::join(functions, ", "));
}

std::optional<Remedy> Cause::remedy() const {
    switch (kind) {
    case CauseKind::Idle:
        return Remedy::ProtectShallowIdle;
    case CauseKind::SoftIrq:
    case CauseKind::KernelExit:
        return std::nullopt;
    case CauseKind::HardIrq:
        if (reason ? reason != Reason::Reschedule && reason != Reason::TickSeveralTasks
                   : !isDevice(*this)) {
            return std::nullopt;
        }
        [[fallthrough]];
    default:
        return Remedy::Protect;
    }
}

std::string Cause::advice(bool isProtected) const {
    if (isProtected && remedy()) {
        return adviceOnAProtectedCore(*this);
    }
    switch (kind) {
    case CauseKind::Task:
        return translate("causes", "Protect the core, which keeps other programs off it.");
    case CauseKind::KernelThread:
        return translate("causes",
                         "Protection moves most kernel threads; one that stays is bound to the "
                         "core, and runs for timers, I/O or memory work begun there.");
    case CauseKind::HardIrq:
        return reason ? adviceFor(*reason) : adviceForHardIrq(*this);
    case CauseKind::SoftIrq:
        return name == "RCU"
                   ? translate(
                         "causes",
                         "Boot with this CPU in rcu_nocbs=, and RCU's callbacks run elsewhere.")
                   : translate("causes", "A soft IRQ finishes the work of an interrupt: stop the "
                                         "tick with nohz_full=, and do I/O from another CPU.");
    case CauseKind::Nmi:
        return translate(
            "causes", "Protect the core to stop the lockup watchdog there, and stop any profiler.");
    case CauseKind::Idle:
        return translate(
            "causes",
            "Protect the core with shallow idle states, or have the workload spin and not sleep.");
    case CauseKind::KernelExit:
        return translate(
            "causes",
            "This is the way back from an interrupt: follow the advice for that interrupt.");
    default:
        return translate("causes", "Protect the core first, and look again at what is left.");
    }
}

} // namespace coreshield
