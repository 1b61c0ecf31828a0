#include "common/doctor/diagnosis.h"

#include "common/doctor/checks.h"
#include "common/error.h"
#include "common/kernel/reservation.h"
#include "common/recommendation.h"
#include "common/translation.h"

#include <algorithm>

namespace coreshield::doctor {
namespace {

CpuSet listIn(const FilesOf& files, const Path& file) {
    const auto cpus = attempt([&] { return CpuSet::fromKernel(files.value(file)); });
    return cpus.error() == nullptr ? cpus.value() : CpuSet{};
}

CpuSet protectedIn(const FilesOf& files) {
    return files.isLive() ? protectedCpus() : listIn(files, FilesOf::protectedFile);
}

CpuSet foreignIn(const FilesOf& files, const Machine& machine) {
    const CpuSet shared = listIn(files, "sys/fs/cgroup/cpuset.cpus.effective");
    return shared.empty() ? shared : machine.online - shared - protectedIn(files);
}

std::vector<std::string> missingFrom(const FilesOf& files) {
    std::vector<std::string> missing;
    for (const char* pattern :
         {"proc/cmdline", "proc/cpuinfo", "proc/interrupts", "proc/stat", "proc/uptime", "proc/irq",
          "proc/sys/kernel/osrelease", "proc/sys/kernel/sched_rt_runtime_us",
          "sys/devices/system/cpu/isolated", "sys/devices/system/cpu/cpu*/topology",
          "sys/devices/system/clocksource", "sys/fs/cgroup"}) {
        if (files.matching(pattern).empty()) {
            missing.push_back(std::string("/") + pattern);
        }
    }
    return missing;
}

Diagnosis::Choice choose(Patient& patient, const std::optional<std::string>& cpuList) {
    const Machine& machine = patient.machine();
    if (cpuList) {
        patient.cpus = machine.parseCpus(*cpuList);
        machine.requireHousekeeping(patient.cpus, {});
        return Diagnosis::Choice::Named;
    }
    patient.cpus = patient.protectedCpus & machine.online;
    if (!patient.cpus.empty()) {
        return Diagnosis::Choice::Protected;
    }
    const auto advice =
        Recommendation::find(patient.topology, patient.activity.noise(), patient.foreignCpus);
    if (!advice) {
        throw Error(ErrorKind::Unsupported,
                    translate("doctor", "This machine has no CPU to spare: one must be left for "
                                        "the rest of the system. Give it a second."));
    }
    patient.cpus = advice->cpus;
    return Diagnosis::Choice::Recommended;
}

} // namespace

Diagnosis Diagnosis::of(const Path& root, const std::optional<std::string>& cpuList,
                        const std::optional<AuditRules>& audit) {
    const FilesOf files(root);
    const Topology topology = Topology::read(root);
    if (cpuList) {
        topology.machine.parseCpus(*cpuList); // Before the second of counting.
    }
    Patient patient{files,
                    topology,
                    Platform::identify(files),
                    Activity(files),
                    files.tellingProcesses(),
                    protectedIn(files),
                    foreignIn(files, topology.machine)};
    const Choice choice = choose(patient, cpuList);
    Diagnosis diagnosis{patient.cpus,
                        choice,
                        patient.platform.hypervisor,
                        bootLineFor(patient),
                        {},
                        missingFrom(files),
                        audit ? std::optional(AuditCost::of(*audit)) : std::nullopt};
    for (Findings more : {checkCores(patient), checkInterrupts(patient), checkBoot(patient),
                          checkHypervisor(patient), checkSpeed(files, patient.cpus),
                          checkKernel(patient), checkAudit(patient, diagnosis.audit)}) {
        std::ranges::move(more, std::back_inserter(diagnosis.findings));
    }
    std::ranges::stable_sort(diagnosis.findings, {}, &Finding::severity);
    return diagnosis;
}

std::string Diagnosis::bootAdvice() const {
    return hypervisor == Hypervisor::Wsl2
               ? translate("doctor", "Put them in kernelCommandLine under [wsl2] in .wslconfig, "
                                     "and run wsl --shutdown. Core Shield never edits that file.")
               : translate("doctor",
                           "With GRUB, put them in GRUB_CMDLINE_LINUX in /etc/default/grub, in "
                           "place of any of the same names. Then run sudo update-grub, and reboot. "
                           "Core Shield never edits the boot loader.");
}

} // namespace coreshield::doctor
