#include "base/translation.h"
#include "tools/doctor/boot_parameters.h"
#include "tools/doctor/checks.h"

namespace coreshield::doctor {
namespace {

BootParameters askedOf(const CheckContext& context) {
    constexpr std::size_t longest = 8192; // Twice what any architecture takes.
    return BootParameters::parse(
        context.files.whole("proc/cmdline").value_or("").substr(0, longest),
        context.machine().possible.list().back());
}

/// Whole cores, and with them what is set apart already, so that the advice takes nothing away.
CpuSet coresOf(const CheckContext& context) {
    const Machine& machine = context.machine();
    const CpuSet own = machine.protectable(context.cpus, {});
    const CpuSet all = own | machine.isolated | machine.tickless | askedOf(context).managedIrqs;
    return machine.housekeeping(all).empty() ? own : all;
}

/// The boot CPU keeps the time, and its tick.
CpuSet wantedTickless(const CheckContext& context) {
    return coresOf(context) - CpuSet{context.machine().bootCpu()};
}

std::string bootWith(const CheckContext& context, const std::string& parameter) {
    return context.platform.hypervisor == Hypervisor::Wsl2
               ? filled(translate("doctor",
                                  "Put %1 in kernelCommandLine under [wsl2] in .wslconfig, "
                                  "in place of any other, and run wsl --shutdown."),
                        parameter)
               : filled(translate("doctor", "Boot with %1, once and before any \"--\"."),
                        parameter);
}

std::string isolcpusWord(const CheckContext& context) {
    // The domain flag stays only for the sake of other CPUs that have it now.
    const Machine& machine = context.machine();
    const CpuSet others = machine.isolated - machine.protectable(context.cpus, {});
    return (others.empty() ? "" : "isolcpus=domain," + others.toString() + " ") +
           "isolcpus=managed_irq," + coresOf(context).toString();
}

/// nohz_full moves RCU's callbacks too.
std::string tickWord(const CheckContext& context) {
    return context.canStopTick() && !wantedTickless(context).empty()
               ? "nohz_full=" + wantedTickless(context).toString()
               : "rcu_nocbs=" + coresOf(context).toString();
}

std::string irqAffinityWord(const CheckContext& context) {
    return "irqaffinity=" + context.machine().housekeeping(coresOf(context)).toString();
}

std::string listOrNone(const CpuSet& cpus) {
    return cpus.empty() ? translate("doctor", "no CPU") : cpus.label();
}

/// Requested, against in effect. A parameter that was written in vain weighs more than a missing
/// one.
Finding compared(Finding finding, const CpuRequest& request, const std::string& inEffect,
                 bool holds) {
    finding.evidence = filled(
        translate("doctor", "Requested: %1. In effect: %2."),
        request.written.empty() ? translate("doctor", "nothing") : request.written, inEffect);
    for (const std::string& mistake : request.mistakes) {
        finding.evidence += " " + mistake;
    }
    if (holds) {
        finding.severity = request.mistakes.empty() ? Severity::Info : Severity::Low;
        finding.effect.clear();
        finding.fix = request.mistakes.empty() ? "" : finding.fix;
    } else if (!request.mistakes.empty()) {
        finding.severity = std::min(finding.severity, Severity::Medium);
    }
    return finding;
}

Finding onIsolcpus(const CheckContext& context, const BootParameters& asked) {
    const CpuSet reached = context.cpus - asked.managedIrqs;
    return compared(
        {"isolcpus",
         Severity::Low,
         reached.empty() ? filled(translate("doctor", "%1: the queues of devices keep off."),
                                  context.cpus.label())
                         : filled(translate("doctor", "%1: the queues of devices can fire there."),
                                  reached.label()),
         {},
         translate("doctor", "The kernel manages the IRQs of NVMe and virtio queues itself, so "
                             "protection cannot move them."),
         bootWith(context, bootLineFor(context))},
        asked.isolcpus,
        filled(translate("doctor", "managed_irq for %1"), listOrNone(asked.managedIrqs)),
        reached.empty());
}

Finding onDomainIsolation(const CheckContext& context) {
    return {
        "isolcpus-domain",
        Severity::Low,
        filled(translate("doctor",
                         "%1: taken from the scheduler at boot, which protection does not need."),
               (context.cpus & context.machine().isolated).label()),
        filled(translate("doctor", "isolcpus has its default flag, domain, for %1."),
               context.machine().isolated.label()),
        translate("doctor", "Any program may still ask to run there. Threads that do not pin "
                            "themselves pile up on one CPU, and no sched_ext scheduler can load."),
        bootWith(context, bootLineFor(context))};
}

Finding onTick(const CheckContext& context, const CpuRequest& request) {
    const CpuSet ticking = context.cpus - context.machine().tickless;
    Finding finding = compared(
        {"nohz-full",
         Severity::High,
         ticking.empty()
             ? filled(translate("doctor", "%1: the tick stops while one task runs alone."),
                      context.cpus.label())
             : filled(translate("doctor", "%1: the timer tick never stops."), ticking.label()),
         {},
         translate("doctor", "A busy core is interrupted 100 to 1,000 times a second. With "
                             "nohz_full, each system call takes a little longer."),
         bootWith(context, "nohz_full=" + wantedTickless(context).toString())},
        request, listOrNone(context.machine().tickless), ticking.empty());
    if (!context.canStopTick()) {
        finding.evidence +=
            " " + translate("doctor", "There is no /sys/devices/system/cpu/nohz_full, as on a "
                                      "kernel that was built without it.");
        finding.fix =
            translate("doctor", "Use a kernel built with CONFIG_NO_HZ_FULL=y, as Debian's are.");
    } else if (ticking.contains(context.machine().bootCpu())) {
        finding.fix =
            translate("doctor", "Choose another CPU: the boot CPU keeps the time, and its tick.");
    }
    return finding;
}

Finding onRcu(const CheckContext& context, const CpuRequest& request) {
    // With any CPU offloaded, each has such a thread. A container or hidepid hides them all.
    const bool isOn =
        context.processes.contains("rcuop/0") || context.processes.contains("rcuos/0");
    const bool isKnown = context.processes.contains("kthreadd") || request.cpus.empty();
    CpuSet offloaded = context.machine().tickless | (isOn ? request.cpus : CpuSet{});
    if (isOn && offloaded.empty() && request.written.empty()) { // CONFIG_RCU_NOCB_CPU_DEFAULT_ALL
        offloaded = context.machine().possible;
    }
    const CpuSet left = context.cpus - offloaded - (isKnown ? CpuSet{} : request.cpus);
    return compared(
        {"rcu-nocbs",
         Severity::Medium,
         left.empty() ? filled(translate("doctor", "%1: RCU's callbacks run elsewhere."),
                               context.cpus.label())
                      : filled(translate("doctor", "%1: RCU's callbacks run there."), left.label()),
         {},
         translate("doctor", "They come in bursts of soft IRQs, after files are closed or memory "
                             "is freed. nohz_full moves them too."),
         bootWith(context, tickWord(context))},
        request,
        isKnown ? listOrNone(offloaded)
                : translate("doctor", "unknown, as kernel threads cannot be seen"),
        left.empty());
}

Finding onIrqAffinity(const CheckContext& context, const CpuRequest& request, const CpuSet& mask) {
    const bool holds = !mask.intersects(context.cpus);
    return compared(
        {"irqaffinity",
         Severity::Low,
         holds ? filled(translate("doctor", "%1: new IRQs go elsewhere."), context.cpus.label())
               : filled(translate("doctor", "%1: new IRQs may go there."),
                        (mask & context.cpus).label()),
         {},
         translate("doctor", "A device that is set up later may interrupt the core. Protection "
                             "prevents that while it lasts."),
         bootWith(context, irqAffinityWord(context))},
        request, listOrNone(mask & context.machine().possible), holds);
}

} // namespace

std::string bootLineFor(const CheckContext& context) {
    return isolcpusWord(context) + " " + tickWord(context);
}

Findings checkBoot(const CheckContext& context) {
    if (!context.files.whole("proc/cmdline")) {
        return {};
    }
    const BootParameters asked = askedOf(context);
    Findings findings{onTick(context, asked.nohzFull), onIsolcpus(context, asked),
                      onRcu(context, asked.rcuNocbs)};
    if (context.machine().isolated.intersects(context.cpus)) {
        findings.push_back(onDomainIsolation(context));
    }
    const auto mask = attempt(
        [&] { return CpuSet::fromHex(context.files.value("proc/irq/default_smp_affinity")); });
    if (!asked.irqAffinity.written.empty() && !mask.valueOr({}).empty()) {
        findings.push_back(onIrqAffinity(context, asked.irqAffinity, mask.value()));
    }
    return findings;
}

} // namespace coreshield::doctor
