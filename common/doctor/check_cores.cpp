#include "common/doctor/checks.h"
#include "common/error.h"
#include "common/text.h"
#include "common/translation.h"

#include <algorithm>
#include <fmt/format.h>

namespace coreshield::doctor {
namespace {

std::string protectCommand(const Patient& patient) {
    return "core-shieldctl protect " +
           patient.machine().protectable(patient.cpus, patient.protectedCpus).toString();
}

bool goesTo(const Patient& patient, const Path& irqFolder) {
    const std::string effective = patient.files.value(irqFolder / "effective_affinity_list");
    const auto cpus = attempt([&] {
        return CpuSet::fromKernel(
            effective.empty() ? patient.files.value(irqFolder / "smp_affinity_list") : effective);
    });
    return cpus.error() == nullptr && cpus.value().intersects(patient.cpus);
}

void addDeviceIrqs(Findings& findings, const Patient& patient) {
    std::vector<std::string> firing;
    std::vector<std::string> silent;
    const auto sources = patient.activity.interruptsOn(patient.cpus);
    for (const Activity::Source& source : sources) {
        if (source.isDevice() && goesTo(patient, Path("proc/irq") / source.name)) {
            firing.push_back(filled(translate("doctor", "IRQ %1 (%2), %3 a second"), source.name,
                                    source.description, formatRate(source.perSecond)));
        }
    }
    for (const Path& folder : patient.files.matching("proc/irq/*")) {
        const std::string irq = printable(folder.filename().native());
        const std::string devices = patient.files.value(Path("sys/kernel/irq") / irq / "actions");
        if (!devices.empty() && Activity::Source{irq, devices}.isDevice() &&
            goesTo(patient, folder) &&
            std::ranges::count(sources, irq, &Activity::Source::name) == 0) {
            silent.push_back(
                filled(translate("doctor", "IRQ %1 (%2)"), irq, printable(devices, 60)));
        }
    }
    if (firing.empty() && silent.empty()) {
        return;
    }
    std::string evidence = firing.empty() ? ""
                                          : filled(translate("doctor", "Firing, %1: %2."),
                                                   patient.activity.when(), namesText(firing)) +
                                                " ";
    evidence += silent.empty()
                    ? ""
                    : filled(translate("doctor", "Sent there, and not seen to fire: %1."),
                             namesText(silent));
    findings.push_back(
        {"device-irqs", firing.empty() ? Severity::Low : Severity::High,
         firing.empty()
             ? filled(translate("doctor", "%1: devices can interrupt there."), patient.cpus.label())
             : filled(translate("doctor", "%1: devices interrupt there."), patient.cpus.label()),
         std::string(trimmed(evidence)),
         translate(
             "doctor",
             "Each interrupt, and the soft IRQ after it, takes microseconds from the workload."),
         patient.isProtected()
             ? filled(
                   translate("doctor",
                             "What stays is a queue that the kernel manages: do that device's I/O "
                             "from another CPU, or boot with isolcpus=managed_irq,domain,%1."),
                   patient.cpus.toString())
             : filled(translate("doctor", "Run \"%1\", which moves every IRQ that can move."),
                      protectCommand(patient))});
}

/// P-cores on Intel; on Arm, those of the highest capacity. Empty if all are alike.
CpuSet fastCpus(const Patient& patient) {
    std::map<unsigned, CpuSet> ranks;
    for (const Core& core : patient.topology.cores) {
        const auto capacity = toNumber<unsigned>(patient.files.value(
            fmt::format("{}/cpu{}/cpu_capacity", cpuFolder, core.cpus.list().front())));
        // Intel's P-cores differ a little in capacity among themselves.
        CpuSet& rank = ranks[core.kind != CoreKind::Ordinary
                                 ? static_cast<unsigned>(core.kind == CoreKind::Performance)
                                 : capacity.value_or(0)];
        rank = rank | core.cpus;
    }
    return ranks.size() > 1 ? ranks.rbegin()->second : CpuSet{};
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

Findings checkInterrupts(const Patient& patient) {
    Findings findings;
    addDeviceIrqs(findings, patient);
    const Machine& machine = patient.machine();
    if (patient.processes.contains("irqbalance") && !patient.isProtected() &&
        !(machine.isolated | machine.tickless).includes(patient.cpus)) {
        findings.push_back(
            {"irqbalance", Severity::Medium,
             filled(translate("doctor", "%1: irqbalance may move IRQs there."),
                    patient.cpus.label()),
             translate("doctor", "irqbalance is running, and by itself it spares only CPUs that "
                                 "are isolated or tickless."),
             translate("doctor", "Every 10 seconds it undoes what you set by hand."),
             filled(translate("doctor", "Run \"%1\", which tells it to keep off, or set "
                                        "IRQBALANCE_BANNED_CPULIST=%2 in /etc/default/irqbalance."),
                    protectCommand(patient), patient.cpus.toString())});
    }
    return findings;
}

Findings checkCores(const Patient& patient) {
    Findings findings;
    const Machine& machine = patient.machine();
    const CpuSet& cpus = patient.cpus;
    if (const CpuSet claimed = cpus & patient.foreignCpus; !claimed.empty()) {
        findings.push_back(
            {"other-partition", Severity::Medium,
             filled(translate("doctor", "%1: another tool's cpuset partition holds it."),
                    claimed.label()),
             translate("doctor", "It is missing from /sys/fs/cgroup/cpuset.cpus.effective."),
             translate("doctor", "Only that partition's programs can run there, and Core Shield "
                                 "cannot protect it."),
             translate("doctor", "Undo that partition, or choose other CPUs.")});
    } else if (!patient.isProtected()) {
        findings.push_back(
            {"unprotected", Severity::High,
             filled(translate("doctor", "%1: any program can run there."),
                    (cpus - patient.protectedCpus).label()),
             filled(translate("doctor", "Core Shield protects %1."),
                    patient.protectedCpus.empty() ? translate("doctor", "no CPU")
                                                  : patient.protectedCpus.label()),
             translate("doctor", "Another task takes milliseconds at a time. isolcpus does not "
                                 "stop one that asks for the core."),
             filled(translate("doctor",
                              "Run \"%1\", or start the workload with \"core-shieldctl run\"."),
                    protectCommand(patient))});
    }
    if (const CpuSet siblings =
            (machine.wholeCores(cpus) & machine.online) - cpus - patient.protectedCpus;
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
                          protectCommand(patient))});
    }
    if (const CpuSet fast = fastCpus(patient); !fast.empty() && !fast.includes(cpus)) {
        const CpuSet spare = fast - machine.wholeCores({0});
        findings.push_back(
            {"slow-core", Severity::Medium,
             filled(translate("doctor", "%1: not among this machine's fastest cores."),
                    (cpus - fast).label()),
             filled(
                 translate("doctor", "The machine has cores of several kinds. The fastest are %1."),
                 fast.label()),
             translate("doctor", "The same work takes longer on an efficiency core."),
             filled(translate("doctor", "Choose from %1."),
                    (spare.empty() ? fast : spare).label())});
    }
    if (machine.protectable(cpus, {}).contains(0)) {
        findings.push_back(
            {"boot-cpu", Severity::Medium, translate("doctor", "CPU 0 is the boot CPU."),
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
