#include "system/knob.h"

#include "base/fields.h"
#include "base/rows.h"
#include "base/text.h"
#include "base/translation.h"
#include "system/cgroups.h"
#include "system/reservation.h"

#include <fmt/format.h>
#include <set>

namespace coreshield {
namespace {

using Kind = Knob::Kind;

constexpr const char* shallowLatencyUs = "2"; // Allows C1, and nothing deeper.
constexpr unsigned slowVmstatSeconds = 120;

bool isHex(Kind kind) {
    return kind == Kind::IrqDefault || kind == Kind::Workqueues;
}

void addGovernors(std::vector<Knob>& knobs, const Path& folder, const CpuSet& cpus) {
    for (const auto& policy : cpus.empty() ? std::vector<std::string>{} : listFolder(folder)) {
        const CpuSet related = CpuSet::fromKernel(readValue(folder / policy / "related_cpus"));
        if (related.intersects(cpus)) {
            knobs.push_back({Kind::Governor, folder / policy / "scaling_governor",
                             filled(translate("settings", "the governor of %1"), related.label()),
                             related});
        }
    }
}

void addConfinedCpusets(std::vector<Knob>& knobs, const CpuSet& reserved) {
    for (const auto& cgroup : cgroupsFrom("/")) {
        const Path file = cgroupFolder(cgroup) / "cpuset.cpus";
        const Partition cpuset = Partition::read(cgroup);
        if (!cpuset.requested.empty() && !cpuset.effective.empty() &&
            reserved.includes(cpuset.effective) && !cgroup.starts_with(Reservation::slicePrefix) &&
            printable(cgroup, cgroup.size()) == cgroup) {
            knobs.push_back(
                {Kind::Cpuset, file,
                 filled(translate("settings", "the cpuset %1"), printable(cgroup, 100))});
        }
    }
}

} // namespace

void KnobTargets::add(const CpuSet& cpus, const ProtectOptions& options) {
    reserved = reserved | cpus;
    if (has(options, ProtectOption::Performance)) {
        performance = performance | cpus;
    }
    if (has(options, ProtectOption::ShallowIdle)) {
        shallowIdle = shallowIdle | cpus;
    }
    slowVmstat = slowVmstat || has(options, ProtectOption::SlowVmstat);
}

std::optional<std::string> Knob::read() const {
    // From Linux 6.8 on, the workqueues' own file shows the mask less all isolated partitions.
    auto text = kind == Kind::Workqueues ? tryReadFile(path + "_requested") : std::nullopt;
    text = text ? text : tryReadFile(path);
    if (!text || trimmed(*text).empty()) {
        return std::nullopt;
    }
    if (!holdsMask()) {
        return std::string(trimmed(*text));
    }
    return (isHex(kind) ? CpuSet::fromHex(*text) : CpuSet::fromKernel(*text)).toString();
}

void Knob::write(const std::string& value) const {
    kernel().write(path, (isHex(kind) ? CpuSet::fromKernel(value).toHex() : value) + "\n");
}

std::string Knob::wanted(const std::string& own, const KnobTargets& targets,
                         const Machine& machine) const {
    switch (kind) {
    case Kind::Governor:
        return cpus.intersects(targets.performance) ? "performance" : own;
    case Kind::IdleLatency: { // "n/a" allows no latency at all, and 0 any.
        const bool stricter = own == "n/a" || own == "1";
        return cpus.intersects(targets.shallowIdle) && !stricter ? shallowLatencyUs : own;
    }
    case Kind::Vmstat:
        return targets.slowVmstat && toNumber<unsigned>(own) < slowVmstatSeconds
                   ? std::to_string(slowVmstatSeconds)
                   : own;
    case Kind::Cpuset:
        if (targets.spares(parentOf(path.substr(cgroupFolder("").native().size())),
                           CpuSet::fromKernel(own) & targets.reserved)) {
            return own;
        }
        break;
    default:
        break;
    }
    const CpuSet mask = CpuSet::fromKernel(own);
    if (!mask.intersects(targets.reserved)) {
        return own;
    }
    const CpuSet rest = mask - targets.reserved;
    return (rest.intersects(machine.online) ? rest : machine.housekeeping(targets.reserved))
        .toString();
}

std::vector<Knob> findIrqs() {
    const Path& root = kernel().root;
    std::set<unsigned> numbers;
    for (const auto& name : listFolder(root / "proc/irq")) {
        if (const auto number = toNumber<unsigned>(name)) {
            numbers.insert(*number);
        }
    }
    std::vector<Knob> irqs;
    for (const unsigned irq : numbers) {
        const auto handlers = tryReadFile(root / fmt::format("sys/kernel/irq/{}/actions", irq));
        if (!handlers || !trimmed(*handlers).empty()) { // Some kernels have no such file.
            const auto device =
                handlers ? fmt::format(" ({})", printable(trimmed(*handlers), 60)) : "";
            irqs.push_back({Kind::Irq, root / fmt::format("proc/irq/{}/smp_affinity_list", irq),
                            filled(translate("settings", "IRQ %1"), irq) + device});
        }
    }
    return irqs;
}

std::vector<Knob> findKnobs(const KnobTargets& targets) {
    const Path& root = kernel().root;
    std::vector<Knob> knobs{{Kind::IrqDefault, root / "proc/irq/default_smp_affinity",
                             translate("settings", "the mask for new IRQs")},
                            {Kind::Workqueues, root / "sys/devices/virtual/workqueue/cpumask",
                             translate("settings", "the workqueues' mask")},
                            {Kind::Watchdog, root / "proc/sys/kernel/watchdog_cpumask",
                             translate("settings", "the lockup watchdog's mask")}};
    append(knobs, findIrqs());
    if (!targets.unpartitioned.empty()) {
        addConfinedCpusets(knobs, targets.unpartitioned);
    }
    const Path cpuFolder = root / "sys/devices/system/cpu";
    addGovernors(knobs, cpuFolder / "cpufreq", targets.performance);
    for (const Cpu cpu : targets.shallowIdle.list()) {
        knobs.push_back({Kind::IdleLatency,
                         cpuFolder / fmt::format("cpu{}/power/pm_qos_resume_latency_us", cpu),
                         filled(translate("settings", "the wake-up latency limit of CPU %1"), cpu),
                         {cpu}});
    }
    if (targets.slowVmstat) {
        knobs.push_back({Kind::Vmstat, root / "proc/sys/vm/stat_interval", "vm.stat_interval"});
    }
    return knobs;
}

std::optional<std::string> whyNot(ProtectOption option, const CpuSet& cpus) {
    const Path& root = kernel().root;
    if (const std::string modes = readValue(root / "sys/kernel/security/lockdown");
        option == ProtectOption::Redirect && !modes.empty() &&
        modes.find("[none]") == std::string::npos) {
        return translate("options", "kernel lockdown, which Secure Boot turns on, forbids eBPF to "
                                    "write a program's memory");
    }
    if (option == ProtectOption::Pinned && usesCgroupV1()) {
        return translate("options", "cgroup v1 balances load across the whole machine");
    }
    for (const Cpu cpu : cpus.list()) {
        const Path folder = root / fmt::format("sys/devices/system/cpu/cpu{}", cpu);
        if (option == ProtectOption::Performance &&
            readValue(folder / "cpufreq/scaling_available_governors").find("performance") ==
                std::string::npos) {
            return filled(translate("options", "CPU %1 has no such governor, as is usual in a VM"),
                          cpu);
        }
        if (option == ProtectOption::ShallowIdle &&
            readValue(folder / "power/pm_qos_resume_latency_us").empty()) {
            return translate("options", "this kernel has no limit of wake-up latency per CPU");
        }
    }
    return std::nullopt;
}

void requireOptions(const ProtectOptions& options, const CpuSet& cpus) {
    for (const ProtectOption option : options) {
        if (const auto why = whyNot(option, cpus)) {
            throw Error(
                ErrorKind::Unsupported,
                filled(translate("options",
                                 "The option \"%1\" cannot be had, because %2. Leave it out."),
                       nameOf(option), *why));
        }
    }
}

} // namespace coreshield
