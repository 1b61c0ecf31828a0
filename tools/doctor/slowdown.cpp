#include "tools/doctor/slowdown.h"

#include "base/text.h"
#include "base/translation.h"

#include <fmt/format.h>

namespace coreshield::doctor {
namespace {

double cpuNumber(const SystemFiles& files, Cpu cpu, const char* name) {
    return toNumber<std::uint32_t>(
               files.value(fmt::format("sys/devices/system/cpu/cpu{}/{}", cpu, name)))
        .value_or(0);
}

std::string gigahertz(double kilohertz) {
    return fmt::format("{:.2f} GHz", kilohertz / 1e6);
}

double busyShare(const NoiseByCpu& noise, Cpu cpu) {
    const auto found = noise.find(cpu);
    return found != noise.end() ? found->second.busy : 0;
}

std::optional<Finding> onFrequency(const SystemFiles& files, const Machine& machine, Cpu cpu,
                                   double busy) {
    // The highest is turbo on a single core, which a busy machine does not reach. base_frequency
    // would be a better yardstick, but reading it sends the CPU an IPI.
    const bool lacksTurbo = files.value("sys/devices/system/cpu/intel_pstate/no_turbo") == "1";
    const double nominal =
        cpuNumber(files, cpu, lacksTurbo ? "cpufreq/scaling_max_freq" : "cpufreq/cpuinfo_max_freq");
    const double slow = 0.6 * nominal;
    const std::string effect =
        translate("doctor", "The same work takes longer, and that shows in no stolen time.");
    if (const double limit = cpuNumber(files, cpu, "cpufreq/scaling_max_freq");
        limit > 0 && limit < slow) {
        return Finding{
            "frequency",
            Severity::Medium,
            filled(translate("doctor", "CPU %1: its frequency is limited to %2."), cpu,
                   gigahertz(limit)),
            filled(translate("doctor", "That is its scaling_max_freq, and it can reach %1."),
                   gigahertz(nominal)),
            effect,
            translate("doctor", "Choose the performance power profile, or raise the limit with "
                                "cpupower frequency-set --max.")};
    }
    // The tick keeps this figure, so on a tickless CPU it is stale.
    if (const double now = cpuNumber(files, cpu, "cpufreq/scaling_cur_freq");
        now > 0 && now < slow && busy > 0.9 && !machine.tickless.contains(cpu)) {
        return Finding{
            "frequency",
            Severity::Medium,
            filled(translate("doctor", "CPU %1: busy, and running at only %2."), cpu,
                   gigahertz(now)),
            filled(translate("doctor", "That is its scaling_cur_freq, and it can reach %1."),
                   gigahertz(nominal)),
            effect,
            translate("doctor", "Protect it with the option performance. If it stays slow, heat or "
                                "a power limit holds it back.")};
    }
    return std::nullopt;
}

} // namespace

Throttles Throttles::read(const SystemFiles& files, const CpuSet& cpus) {
    Throttles most;
    for (const Cpu cpu : cpus.list()) {
        const auto count = [&](const char* name) {
            return static_cast<std::uint64_t>(cpuNumber(files, cpu, name));
        };
        most.core = std::max(most.core, count("thermal_throttle/core_throttle_count"));
        most.package = std::max(most.package, count("thermal_throttle/package_throttle_count"));
    }
    return most;
}

Findings checkHeat(const Throttles& throttles, const CpuSet& cpus, const std::string& when) {
    if (throttles.core + throttles.package == 0) {
        return {};
    }
    return {
        {"thermal", Severity::Medium,
         filled(translate("doctor", "%1: slowed by heat %2."), cpus.label(), when),
         filled(translate("doctor", "Throttling events: %1 of the core, %2 of the package."),
                formatCount(throttles.core), formatCount(throttles.package)),
         translate("doctor", "The workload owns the core, and still runs slower."),
         translate(
             "doctor",
             "Cool the machine better, use the option no-turbo, or load the other cores less.")}};
}

Findings checkSmis(const SmiCount& smis) {
    if (smis.count == 0) {
        return {};
    }
    const bool isFrequent = smis.count > 1 && static_cast<double>(smis.count) * 10e9 >=
                                                  static_cast<double>(smis.intervalNs);
    return {{"smi", isFrequent ? Severity::High : Severity::Medium,
             translate("doctor", "The firmware stops every CPU now and then, with an SMI."),
             filled(translate("doctor", "SMIs in %1: %2."), formatDuration(smis.intervalNs),
                    formatCount(smis.count)),
             translate("doctor", "The kernel does not see them, so they count as the workload's "
                                 "own time. \"core-shieldctl probe\" measures their length."),
             translate("doctor", "In the firmware's setup, turn off legacy USB and power "
                                 "monitoring, or choose its low-latency profile.")}};
}

Findings checkPace(const SystemFiles& files, const Machine& machine, const CpuSet& cpus,
                   const NoiseByCpu& noise) {
    Findings findings;
    for (const Cpu cpu : cpus.list()) {
        if (auto finding = onFrequency(files, machine, cpu, busyShare(noise, cpu))) {
            findings.push_back(std::move(*finding));
            break;
        }
    }
    const auto siblings = ((machine.wholeCores(cpus) & machine.online) - cpus).list();
    const auto busiest =
        std::ranges::max_element(siblings, {}, [&](Cpu cpu) { return busyShare(noise, cpu); });
    if (busiest != siblings.end() && busyShare(noise, *busiest) >= 0.2) {
        findings.push_back(
            {"busy-sibling", Severity::High,
             filled(translate("doctor", "%1: slowed by CPU %2, a busy thread of the same core."),
                    (machine.wholeCores({*busiest}) & cpus).label(), *busiest),
             filled(translate("doctor", "CPU %1 was busy for %2 of the time."), *busiest,
                    fmt::format("{:.0f}%", 100 * busyShare(noise, *busiest))),
             translate("doctor", "Both threads share the core's execution units and caches, and "
                                 "that shows in no stolen time."),
             translate("doctor", "Protect the whole core and run nothing on its other thread, or "
                                 "use the option offline-sibling.")});
    }
    return findings;
}

} // namespace coreshield::doctor
