#include "base/rows.h"
#include "base/text.h"
#include "base/translation.h"
#include "tools/doctor/checks.h"

namespace coreshield::doctor {
namespace {

void addClock(Findings& findings, const SystemFiles& files) {
    const Path folder = "sys/devices/system/clocksource/clocksource0";
    const std::string clock = files.value(folder / "current_clocksource");
    const std::string others = files.value(folder / "available_clocksource");
    if (hasWord("hpet acpi_pm jiffies refined-jiffies pit hyperv_clocksource_msr", clock)) {
        findings.push_back(
            {"clocksource", Severity::High,
             filled(translate("doctor", "The clock is %1, which is slow or coarse."), clock),
             filled(translate("doctor", "Available: %1."), others),
             translate("doctor", "Each reading of the time goes through the kernel, and so does "
                                 "each of Core Shield's."),
             hasWord(others, "tsc")
                 ? filled(translate("doctor", "echo tsc | sudo tee /%1/current_clocksource"),
                          folder.native())
                 : translate("doctor",
                             "See why the kernel gave up the TSC, with \"sudo dmesg | grep -i "
                             "tsc\". If the TSC is sound, boot with tsc=reliable.")});
    }
}

void addRealTimeLimit(Findings& findings, const SystemFiles& files) {
    if (versionOf(files) >= std::pair(6U, 12U)) {
        findings.push_back(
            {"rt-throttling", Severity::Info,
             translate("doctor", "A real-time task makes way for others only if they starve."),
             translate("doctor", "From Linux 6.12, a server on each CPU gives waiting tasks up to "
                                 "50 ms a second, by default."),
             translate("doctor", "A SCHED_FIFO task that is alone on its core is not stopped, "
                                 "unless the kernel has CONFIG_RT_GROUP_SCHED. "
                                 "/sys/kernel/debug/sched/fair_server has the settings.")});
        return;
    }
    // -1, which does not parse, is no limit.
    const auto runtime =
        toNumber<std::uint32_t>(files.value("proc/sys/kernel/sched_rt_runtime_us"));
    const auto period = toNumber<std::uint32_t>(files.value("proc/sys/kernel/sched_rt_period_us"));
    if (runtime && period && *runtime < *period) {
        findings.push_back(
            {"rt-throttling", Severity::Low,
             filled(
                 translate("doctor",
                           "A real-time task that never sleeps can be stopped for %1 in every %2."),
                 formatDuration((*period - *runtime) * 1000ULL), formatDuration(*period * 1000ULL)),
             filled(translate("doctor", "kernel.sched_rt_runtime_us is %1, of %2."), *runtime,
                    *period),
             translate("doctor", "It matters only under SCHED_FIFO or SCHED_RR."),
             translate(
                 "doctor",
                 "On a protected core, run the loop without real-time priority. "
                 "\"sudo sysctl kernel.sched_rt_runtime_us=-1\" lifts the limit, "
                 "and lets such a task starve the kernel's threads, except on a protected core.")});
    }
}

void addCgroups(Findings& findings, const SystemFiles& files) {
    const std::string controllers = files.value("sys/fs/cgroup/cgroup.controllers");
    if (files.has("sys/fs/cgroup/cpuset")) {
        findings.push_back(
            {"cgroup", Severity::Medium, translate("doctor", "Cpusets are on cgroup v1."),
             translate("doctor", "/sys/fs/cgroup/cpuset exists."),
             translate("doctor", "The kernel cannot reserve a core. eBPF guards it, and a program "
                                 "that gets in is moved off only afterwards."),
             translate("doctor",
                       "Boot with systemd.unified_cgroup_hierarchy=1 cgroup_no_v1=all.")});
    } else if (files.has("sys/fs/cgroup/cgroup.controllers") && !hasWord(controllers, "cpuset")) {
        findings.push_back(
            {"cgroup", Severity::High, translate("doctor", "There is no cpuset controller."),
             filled(translate("doctor", "cgroup.controllers has \"%1\"."), controllers),
             translate("doctor", "No core can be protected."),
             translate("doctor", "Run Core Shield outside any container, on a kernel with "
                                 "CONFIG_CPUSETS=y and without cgroup_disable=cpuset.")});
    } else if (!controllers.empty()) {
        findings.push_back(
            {"cgroup", Severity::Info,
             translate("doctor", "cgroup v2 has cpusets, so the kernel can reserve a core."),
             filled(translate("doctor", "cgroup.controllers has \"%1\"."), controllers)});
    }
}

void addMemoryScanners(Findings& findings, const SystemFiles& files) {
    if (files.value("sys/kernel/mm/ksm/run") == "1") {
        findings.push_back(
            {"ksm", Severity::Medium, translate("doctor", "KSM is merging pages."),
             translate("doctor", "/sys/kernel/mm/ksm/run is 1."),
             translate(
                 "doctor",
                 "It sends IPIs to a workload whose memory it may merge, as that of a QEMU guest."),
             "echo 0 | sudo tee /sys/kernel/mm/ksm/run"});
    }
    if (hasWord(files.value("sys/kernel/mm/transparent_hugepage/enabled"), "[always]")) {
        findings.push_back(
            {"khugepaged", Severity::Low,
             translate("doctor", "khugepaged rearranges every program's memory."),
             translate("doctor", "Transparent huge pages are set to \"always\"."),
             translate("doctor",
                       "It sends IPIs to a workload as it joins its pages. Huge pages also make "
                       "many programs faster, so change this only if a trace names khugepaged."),
             "echo madvise | sudo tee /sys/kernel/mm/transparent_hugepage/enabled"});
    }
}

} // namespace

bool hasWord(const std::string& text, std::string_view word) {
    return contains(split(text), word);
}

std::pair<unsigned, unsigned> versionOf(const SystemFiles& files) {
    const std::string release = files.value("proc/sys/kernel/osrelease");
    const auto parts = split(release, ".-+");
    return parts.size() < 2 ? std::pair(0U, 0U)
                            : std::pair(toNumber<unsigned>(parts[0]).value_or(0),
                                        toNumber<unsigned>(parts[1]).value_or(0));
}

Findings checkKernel(const CheckContext& context) {
    Findings findings;
    addClock(findings, context.files);
    addRealTimeLimit(findings, context.files);
    addCgroups(findings, context.files);
    addMemoryScanners(findings, context.files);
    return findings;
}

} // namespace coreshield::doctor
