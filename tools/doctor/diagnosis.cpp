#include "tools/doctor/diagnosis.h"

#include "base/error.h"
#include "base/rows.h"
#include "base/translation.h"
#include "client/recommendation.h"
#include "system/reservation.h"
#include "tools/doctor/checks.h"
#include "tools/doctor/slowdown.h"

#include <algorithm>

namespace coreshield::doctor {
namespace {

CpuSet listIn(const SystemFiles& files, const Path& file) {
    return attempt([&] { return CpuSet::fromKernel(files.value(file)); }).valueOr({});
}

CpuSet protectedIn(const SystemFiles& files) {
    return files.isLive() ? protectedCpus() : listIn(files, SystemFiles::protectedFile);
}

CpuSet foreignIn(const SystemFiles& files, const Machine& machine) {
    const CpuSet shared = listIn(files, "sys/fs/cgroup/cpuset.cpus.effective");
    return shared.empty() ? shared : machine.online - shared - protectedIn(files);
}

std::vector<std::string> missingFrom(const SystemFiles& files) {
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

Diagnosis::Choice choose(CheckContext& context, const std::optional<std::string>& cpuList) {
    const Machine& machine = context.machine();
    if (cpuList) {
        context.cpus = machine.parseCpus(*cpuList);
        machine.requireHousekeeping(context.cpus, {});
        return Diagnosis::Choice::Named;
    }
    context.cpus = context.protectedCpus & machine.online;
    if (!context.cpus.empty()) {
        return Diagnosis::Choice::Protected;
    }
    const auto advice =
        Recommendation::find(context.topology, context.activity.noise(), context.foreignCpus);
    if (!advice) {
        throw Error(ErrorKind::Unsupported,
                    translate("doctor", "This machine has no CPU to spare: one must be left for "
                                        "the rest of the system. Give it a second."));
    }
    context.cpus = advice->cpus;
    return Diagnosis::Choice::Recommended;
}

} // namespace

Diagnosis Diagnosis::of(const Path& root, const std::optional<std::string>& cpuList,
                        const std::optional<AuditRules>& audit,
                        const std::optional<FeatureTrial>& trial) {
    const SystemFiles files(root);
    const Topology topology = Topology::read(root);
    if (cpuList) {
        topology.machine.parseCpus(*cpuList); // Before the second of counting.
    }
    CheckContext context{files,
                         topology,
                         Platform::identify(files),
                         Activity(files),
                         files.tellingProcesses(),
                         protectedIn(files),
                         foreignIn(files, topology.machine)};
    const Choice choice = choose(context, cpuList);
    Diagnosis diagnosis{context.cpus,
                        choice,
                        context.platform.hypervisor,
                        bootLineFor(context),
                        {},
                        missingFrom(files),
                        audit ? std::optional(AuditCost::of(*audit)) : std::nullopt};
    for (const Findings& more :
         {checkCores(context), checkInterrupts(context), checkBoot(context),
          checkHypervisor(context), checkSpeed(files, context.cpus),
          checkPace(files, context.machine(), context.cpus, context.activity.noise()),
          checkKernel(context), checkFeatures(files, trial),
          checkAudit(context, diagnosis.audit)}) {
        append(diagnosis.findings, more);
    }
    std::ranges::stable_sort(diagnosis.findings, {}, &Finding::severity);
    return diagnosis;
}

void Diagnosis::addSmis(const SmiCount& smis) {
    append(findings, checkSmis(smis));
    std::ranges::stable_sort(findings, {}, &Finding::severity);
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
