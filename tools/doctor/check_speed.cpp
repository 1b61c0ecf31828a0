#include "base/rows.h"
#include "base/text.h"
#include "base/translation.h"
#include "tools/doctor/checks.h"
#include "tools/doctor/slowdown.h"

#include <fmt/format.h>

namespace coreshield::doctor {
namespace {

Path folderOf(Cpu cpu) {
    return fmt::format("{}/cpu{}", cpuFolder, cpu);
}

std::uint64_t numberIn(const SystemFiles& files, const Path& file) {
    return toNumber<std::uint32_t>(files.value(file)).value_or(0);
}

void addGovernor(Findings& findings, const SystemFiles& files, const CpuSet& cpus) {
    CpuSet varying;
    std::string governor;
    for (const Cpu cpu : cpus.list()) {
        if (std::string own = files.value(folderOf(cpu) / "cpufreq/scaling_governor");
            !own.empty() && own != "performance") {
            varying.insert(cpu);
            governor = std::move(own);
        }
    }
    if (!varying.empty()) {
        findings.push_back(
            {"governor", Severity::Medium,
             filled(translate("doctor", "%1: the frequency is not held at its highest."),
                    varying.label()),
             filled(translate("doctor", "The governor is \"%1\"."), governor),
             translate(
                 "doctor",
                 "Under most governors, a workload that sleeps runs slowly after each wake-up."),
             translate("doctor", "Add --performance to \"protect\" or \"run\".")});
    }
}

void addTurbo(Findings& findings, const SystemFiles& files, const CpuSet& cpus) {
    if (std::ranges::all_of(cpus.list(), [&](Cpu cpu) {
            return files.value(folderOf(cpu) / "cpufreq/boost") == "0";
        })) {
        return;
    }
    for (const auto& [name, on] :
         {std::pair("intel_pstate/no_turbo", "0"), {"cpufreq/boost", "1"}}) {
        if (const Path file = Path(cpuFolder) / name; files.value(file) == on) {
            findings.push_back(
                {"turbo", Severity::Low, translate("doctor", "Turbo is on."),
                 filled(translate("doctor", "/%1 is %2."), file.native(), on),
                 translate("doctor", "The core is faster, and its speed varies with heat and with "
                                     "the other cores' load."),
                 translate(
                     "doctor",
                     "For runs that repeat exactly, add --no-turbo to \"protect\" or \"run\".")});
            return;
        }
    }
}

void addIdleStates(Findings& findings, const SystemFiles& files, const CpuSet& cpus) {
    constexpr std::uint64_t harmlessUs = 10;
    std::uint64_t worstUs = harmlessUs;
    std::string name;
    for (const Cpu cpu : cpus.list()) {
        const Path limitFile = folderOf(cpu) / "power/pm_qos_resume_latency_us";
        const std::uint64_t limitUs =
            files.value(limitFile) == "n/a" ? 1 : numberIn(files, limitFile); // 0 is no limit.
        for (const Path& state : files.matching(folderOf(cpu) / "cpuidle/state*")) {
            if (const std::uint64_t us = numberIn(files, state / "latency");
                us > worstUs && files.value(state / "disable") != "1" &&
                (limitUs == 0 || us <= limitUs)) {
                worstUs = us;
                name = files.value(state / "name");
            }
        }
    }
    if (worstUs > harmlessUs) {
        findings.push_back(
            {"idle-states", Severity::Medium,
             filled(translate("doctor", "%1: waking from idle can take %2."), cpus.label(),
                    formatDuration(worstUs * 1000)),
             filled(
                 translate("doctor",
                           "The idle state %1 is allowed, and that is the latency that it states."),
                 name),
             translate("doctor",
                       "A workload that sleeps is late by up to that. One that spins is not."),
             translate("doctor", "Add --shallow-idle to \"protect\" or \"run\".")});
    }
}

void addBattery(Findings& findings, const SystemFiles& files) {
    for (const Path& supply : files.matching("sys/class/power_supply/*")) {
        // A mouse has a battery too.
        if (files.value(supply / "type") == "Battery" &&
            files.value(supply / "scope") != "Device" &&
            files.value(supply / "status") == "Discharging") {
            findings.push_back(
                {"battery", Severity::High, translate("doctor", "The machine runs on its battery."),
                 filled(translate("doctor", "%1 is discharging."),
                        printable(supply.filename().native())),
                 translate("doctor",
                           "Firmware and the desktop lower the frequency, and favour deep sleep."),
                 translate("doctor", "Plug it in.")});
            return;
        }
    }
}

} // namespace

Findings checkSpeed(const SystemFiles& files, const CpuSet& cpus) {
    Findings findings;
    addBattery(findings, files);
    append(findings,
           checkHeat(Throttles::read(files, cpus), cpus, translate("doctor", "since boot")));
    addGovernor(findings, files, cpus);
    addIdleStates(findings, files, cpus);
    addTurbo(findings, files, cpus);
    return findings;
}

} // namespace coreshield::doctor
