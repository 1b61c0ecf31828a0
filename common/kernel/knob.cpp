#include "common/kernel/knob.h"

#include "common/kernel/cgroups.h"
#include "common/kernel/reservation.h"
#include "common/text.h"
#include "common/translation.h"

#include <algorithm>
#include <fmt/core.h>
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

void Wishes::add(const CpuSet& cpus, const ProtectOptions& options) {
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
    writeValue(path, (isHex(kind) ? CpuSet::fromKernel(value).toHex() : value) + "\n");
}

std::string Knob::wanted(const std::string& own, const Wishes& wishes,
                         const Machine& machine) const {
    switch (kind) {
    case Kind::Governor:
        return cpus.intersects(wishes.performance) ? "performance" : own;
    case Kind::IdleLatency: { // "n/a" allows no latency at all, and 0 any.
        const bool stricter = own == "n/a" || own == "1";
        return cpus.intersects(wishes.shallowIdle) && !stricter ? shallowLatencyUs : own;
    }
    case Kind::Vmstat:
        return wishes.slowVmstat && toNumber<unsigned>(own) < slowVmstatSeconds
                   ? std::to_string(slowVmstatSeconds)
                   : own;
    case Kind::Cpuset:
        if (wishes.spares(parentOf(path.substr(cgroupFolder("").native().size())),
                          CpuSet::fromKernel(own) & wishes.reserved)) {
            return own;
        }
        break;
    default:
        break;
    }
    const CpuSet mask = CpuSet::fromKernel(own);
    if (!mask.intersects(wishes.reserved)) {
        return own;
    }
    const CpuSet rest = mask - wishes.reserved;
    return (rest.intersects(machine.online) ? rest : machine.housekeeping(wishes.reserved))
        .toString();
}

std::vector<Knob> findIrqs(const Path& root) {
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

std::vector<Knob> findKnobs(const Wishes& wishes, const Path& root) {
    std::vector<Knob> knobs{{Kind::IrqDefault, root / "proc/irq/default_smp_affinity",
                             translate("settings", "the mask for new IRQs")},
                            {Kind::Workqueues, root / "sys/devices/virtual/workqueue/cpumask",
                             translate("settings", "the workqueues' mask")},
                            {Kind::Watchdog, root / "proc/sys/kernel/watchdog_cpumask",
                             translate("settings", "the lockup watchdog's mask")}};
    std::ranges::move(findIrqs(root), std::back_inserter(knobs));
    if (root == "/" && !wishes.unpartitioned.empty()) {
        addConfinedCpusets(knobs, wishes.unpartitioned);
    }
    const Path cpuFolder = root / "sys/devices/system/cpu";
    addGovernors(knobs, cpuFolder / "cpufreq", wishes.performance);
    for (const Cpu cpu : wishes.shallowIdle.list()) {
        knobs.push_back({Kind::IdleLatency,
                         cpuFolder / fmt::format("cpu{}/power/pm_qos_resume_latency_us", cpu),
                         filled(translate("settings", "the wake-up latency limit of CPU %1"), cpu),
                         {cpu}});
    }
    if (wishes.slowVmstat) {
        knobs.push_back({Kind::Vmstat, root / "proc/sys/vm/stat_interval", "vm.stat_interval"});
    }
    return knobs;
}

} // namespace coreshield
