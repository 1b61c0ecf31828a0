#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"
#include "base/translation.h"
#include "tools/doctor/checks.h"

#include <climits>
#include <fmt/ranges.h>

namespace coreshield::doctor {
namespace {

std::string protectCommand(const CheckContext& context) {
    return "core-shieldctl protect " +
           context.machine().protectable(context.cpus, context.protectedCpus).toString();
}

bool goesTo(const CheckContext& context, const Path& irqFolder) {
    const std::string effective = context.files.value(irqFolder / "effective_affinity_list");
    const auto cpus = attempt([&] {
        return CpuSet::fromKernel(
            effective.empty() ? context.files.value(irqFolder / "smp_affinity_list") : effective);
    });
    return cpus.ok() && cpus.value().intersects(context.cpus);
}

void addDeviceIrqs(Findings& findings, const CheckContext& context) {
    std::vector<std::string> firing;
    std::vector<std::string> silent;
    double perSecond = 0;
    const auto sources = context.activity.interruptsOn(context.cpus);
    for (const Activity::Source& source : sources) {
        if (source.isDevice() && goesTo(context, Path("proc/irq") / source.name)) {
            perSecond += source.perSecond;
            firing.push_back(filled(translate("doctor", "IRQ %1 (%2), %3 a second"), source.name,
                                    source.description, formatRate(source.perSecond)));
        }
    }
    for (const Path& folder : context.files.matching("proc/irq/*")) {
        const std::string irq = printable(folder.filename().native());
        const std::string devices = context.files.value(Path("sys/kernel/irq") / irq / "actions");
        if (!devices.empty() && Activity::Source{irq, devices}.isDevice() &&
            goesTo(context, folder) && !contains(sources, irq, &Activity::Source::name)) {
            silent.push_back(
                filled(translate("doctor", "IRQ %1 (%2)"), irq, printable(devices, 60)));
        }
    }
    if (firing.empty() && silent.empty()) {
        return;
    }
    std::string evidence = firing.empty() ? ""
                                          : filled(translate("doctor", "Firing, %1: %2."),
                                                   context.activity.when(), namesText(firing)) +
                                                " ";
    evidence += silent.empty()
                    ? ""
                    : filled(translate("doctor", "Sent there, and not seen to fire: %1."),
                             namesText(silent));
    const Severity unlessFrequent = perSecond >= 0.1 ? Severity::Medium : Severity::Low;
    findings.push_back(
        {"device-irqs", perSecond >= 10 ? Severity::High : unlessFrequent,
         firing.empty()
             ? filled(translate("doctor", "%1: devices can interrupt there."), context.cpus.label())
             : filled(translate("doctor", "%1: devices interrupt there."), context.cpus.label()),
         std::string(trimmed(evidence)),
         translate(
             "doctor",
             "Each interrupt, and the soft IRQ after it, takes microseconds from the workload."),
         context.isProtected()
             ? filled(translate("doctor",
                                "An IRQ that was moved leaves when it next fires. One that keeps "
                                "firing is a queue that the kernel manages: do that device's I/O "
                                "from another CPU, or boot with isolcpus=managed_irq,%1."),
                      context.cpus.toString())
             : filled(translate("doctor", "Run \"%1\", which moves every IRQ that can move."),
                      protectCommand(context))});
}

/// The fastest that could be chosen instead. Empty unless they are faster than a chosen one.
CpuSet fasterCpus(const CheckContext& context) {
    const Machine& machine = context.machine();
    unsigned slowest = UINT_MAX;
    std::map<unsigned, CpuSet> bySpeed;
    for (const Core& core : context.topology.cores) {
        if (core.cpus.intersects(context.cpus)) {
            slowest = std::min(slowest, core.speed);
        } else if (!core.cpus.contains(machine.bootCpu()) &&
                   !core.cpus.intersects(context.foreignCpus) &&
                   !machine.housekeeping(core.cpus | context.foreignCpus).empty()) {
            bySpeed[core.speed] = bySpeed[core.speed] | core.cpus;
        }
    }
    return !bySpeed.empty() && bySpeed.rbegin()->first > slowest ? bySpeed.rbegin()->second
                                                                 : CpuSet{};
}

} // namespace

std::string namesText(std::vector<std::string> names) {
    constexpr std::size_t mostNamed = 6;
    if (const std::size_t count = names.size(); count > mostNamed + 1) {
        names.resize(mostNamed);
        names.push_back(filled(translate("doctor", "and %1 more"), count - mostNamed));
    }
    return fmt::to_string(fmt::join(names, "; "));
}

Findings checkInterrupts(const CheckContext& context) {
    Findings findings;
    addDeviceIrqs(findings, context);
    const Machine& machine = context.machine();
    if (context.processes.contains("irqbalance") && !context.isProtected() &&
        !(machine.isolated | machine.tickless).includes(context.cpus)) {
        findings.push_back(
            {"irqbalance", Severity::Medium,
             filled(translate("doctor", "%1: irqbalance may move IRQs there."),
                    context.cpus.label()),
             translate("doctor", "irqbalance is running, and by itself it spares only CPUs that "
                                 "are isolated or tickless."),
             translate("doctor", "Every 10 seconds it undoes what you set by hand."),
             filled(translate("doctor", "Run \"%1\", which tells it to keep off, or set "
                                        "IRQBALANCE_BANNED_CPULIST=%2 in /etc/default/irqbalance."),
                    protectCommand(context), context.cpus.toString())});
    }
    return findings;
}

Findings checkCores(const CheckContext& context) {
    Findings findings;
    const Machine& machine = context.machine();
    const CpuSet& cpus = context.cpus;
    if (const CpuSet claimed = cpus & context.foreignCpus; !claimed.empty()) {
        findings.push_back(
            {"other-partition", Severity::Medium,
             filled(translate("doctor", "%1: another tool's cpuset partition holds it."),
                    claimed.label()),
             translate("doctor", "It is missing from /sys/fs/cgroup/cpuset.cpus.effective."),
             translate("doctor", "Only that partition's programs can run there, and Core Shield "
                                 "cannot protect it."),
             translate("doctor", "Undo that partition, or choose other CPUs.")});
    } else if (!context.isProtected()) {
        findings.push_back(
            {"unprotected", Severity::High,
             filled(translate("doctor", "%1: any program can run there."),
                    (cpus - context.protectedCpus).label()),
             filled(translate("doctor", "Core Shield protects %1."),
                    context.protectedCpus.empty() ? translate("doctor", "no CPU")
                                                  : context.protectedCpus.label()),
             translate("doctor", "Another task takes milliseconds at a time. isolcpus does not "
                                 "stop one that asks for the core."),
             filled(translate("doctor",
                              "Run \"%1\", or start the workload with \"core-shieldctl run\"."),
                    protectCommand(context))});
    }
    if (const CpuSet siblings =
            (machine.wholeCores(cpus) & machine.online) - cpus - context.protectedCpus;
        !siblings.empty()) {
        findings.push_back(
            {"smt-sibling", Severity::Medium,
             filled(translate("doctor", "%1: the physical core is shared with %2."), cpus.label(),
                    siblings.label()),
             filled(translate("doctor", "The threads of these cores are %1."),
                    (cpus | siblings).toString()),
             translate("doctor",
                       "A busy sibling slows the workload, and that shows in no stolen time."),
             machine.housekeeping(cpus | siblings).empty()
                 ? translate("doctor", "Give the machine another core: it has none to spare.")
                 : filled(translate("doctor", "Take whole cores: \"%1\"."),
                          protectCommand(context))});
    }
    if (const CpuSet faster = fasterCpus(context); !faster.empty()) {
        findings.push_back(
            {"slow-core", Severity::Medium,
             filled(translate("doctor", "%1: this machine has faster cores."), cpus.label()),
             translate("doctor", "The kernel reports cores of several kinds or capacities."),
             translate("doctor", "The same work takes longer on an efficiency core."),
             filled(translate("doctor", "Choose from %1."), faster.label())});
    }
    if (machine.protectable(cpus, {}).contains(machine.bootCpu())) {
        findings.push_back(
            {"boot-cpu", Severity::Medium,
             filled(translate("doctor", "CPU %1 is the boot CPU."), machine.bootCpu()),
             translate("doctor", "It is among the chosen CPUs, or shares a core with one."),
             translate(
                 "doctor",
                 "It keeps the time, and gets the interrupts and kernel work that cannot move."),
             translate("doctor", "Choose another: without --cpus, the doctor recommends one.")});
    }
    if (const CpuSet offline = machine.present - machine.online; !offline.empty()) {
        findings.push_back({"offline-cpus", Severity::Info,
                            filled(translate("doctor", "Offline: %1."), offline.label()),
                            filled(translate("doctor", "Online: %1."), machine.online.label()),
                            translate("doctor", "They are left out of all advice here.")});
    }
    return findings;
}

} // namespace coreshield::doctor
