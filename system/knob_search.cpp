#include "system/knob_search.h"

#include "base/fields.h"
#include "base/rows.h"
#include "base/text.h"
#include "base/translation.h"
#include "model/irq_role.h"
#include "system/cgroups.h"
#include "system/reservation.h"

#include <fmt/format.h>
#include <set>
#include <sys/stat.h>

namespace coreshield {
namespace {

using Kind = Knob::Kind;

Path cpuFile(const Path& name) {
    return kernel().root / "sys/devices/system/cpu" / name;
}

Path cpuFile(Cpu cpu, const char* name) {
    return cpuFile(fmt::format("cpu{}/{}", cpu, name));
}

/// The folders of the frequency policies that have any of `cpus`, each with all its CPUs.
std::map<Path, CpuSet> policiesOf(const CpuSet& cpus) {
    std::map<Path, CpuSet> policies;
    for (const auto& name :
         cpus.empty() ? std::vector<std::string>{} : listFolder(cpuFile("cpufreq"))) {
        const Path folder = cpuFile("cpufreq") / name;
        if (CpuSet related = CpuSet::fromKernel(readValue(folder / "related_cpus"));
            related.intersects(cpus)) {
            policies[folder] = std::move(related);
        }
    }
    return policies;
}

/// A policy's own switch spares the other CPUs. Not every driver has one.
std::vector<Knob> turboSwitches(const CpuSet& cpus) {
    std::vector<Knob> knobs;
    for (const auto& [folder, related] : policiesOf(cpus)) {
        if (exists(folder / "boost")) {
            knobs.push_back(
                {Kind::Boost, folder / "boost",
                 filled(translate("settings", "the turbo switch of %1"), related.label()),
                 related});
        }
    }
    for (const auto& [kind, name] :
         {std::pair(Kind::NoTurbo, "intel_pstate/no_turbo"), {Kind::Boost, "cpufreq/boost"}}) {
        if (knobs.empty() && !cpus.empty() && exists(cpuFile(name))) {
            knobs.push_back({kind, cpuFile(name), name});
        }
    }
    return knobs;
}

void addSiblings(std::vector<Knob>& knobs, const KnobTargets& targets) {
    const Machine machine = Machine::read();
    for (const Cpu cpu : (machine.wholeCores(targets.offlineSibling) - targets.reserved).list()) {
        knobs.push_back({Kind::Online, cpuFile(cpu, "online"),
                         filled(translate("settings", "the online switch of CPU %1"), cpu),
                         machine.wholeCores({cpu})});
    }
}

std::uint64_t inodeOf(const Path& file) {
    struct stat facts{};
    return stat(file.c_str(), &facts) == 0 ? facts.st_ino : 0;
}

std::vector<Knob> networkQueues() {
    std::vector<Knob> knobs;
    const Path devices = kernel().root / "sys/class/net";
    for (const std::string& device : listFolder(devices)) {
        const Path queues = devices / device / "queues";
        for (const std::string& queue :
             printable(device) == device ? listFolder(queues) : std::vector<std::string>{}) {
            const bool receives = queue.starts_with("rx-");
            const Path file = queues / queue / (receives ? "rps_cpus" : "xps_cpus");
            knobs.push_back({receives ? Kind::Rps : Kind::Xps,
                             file,
                             filled(translate("settings", "the %1 mask of %2 %3"),
                                    receives ? "RPS" : "XPS", device, queue),
                             {},
                             inodeOf(file)});
        }
    }
    return knobs;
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

std::optional<std::string> whyNoOfflining(const CpuSet& cpus) {
    const Machine machine = Machine::read();
    if (const CpuSet single = machine.oneThreadPerCore(cpus); single != cpus) {
        return filled(
            translate("options", "it takes a list with one thread of each core, such as %1"),
            single.toString());
    }
    const CpuSet siblings = (machine.wholeCores(cpus) & machine.online) - cpus;
    if (!siblings.empty() && usesCgroupV1()) {
        return translate("options", "on cgroup v1, other cpusets would lose those CPUs for good");
    }
    const CpuSet taken = protectedCpus() | foreignCpus();
    for (const Cpu cpu : siblings.list()) {
        if (taken.contains(cpu)) {
            return filled(translate("options", "CPU %1 is protected, or in a partition"), cpu);
        }
        if (cpu == machine.bootCpu() || !exists(cpuFile(cpu, "online"))) {
            return filled(translate("options", "CPU %1 cannot go offline"), cpu);
        }
    }
    if (!siblings.empty() && machine.housekeeping(taken | cpus | siblings).empty()) {
        return translate("options", "no CPU would be left for the rest of the system");
    }
    return std::nullopt;
}

} // namespace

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
        // Some kernels have no such file.
        if (!handlers || (!trimmed(*handlers).empty() && roleOfIrq(*handlers) == IrqRole::Device)) {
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
    std::vector<Knob> knobs{
        {Kind::IrqDefault, root / "proc/irq/default_smp_affinity",
         translate("settings", "the mask for new IRQs")},
        {Kind::Workqueues, root / "sys/devices/virtual/workqueue/cpumask",
         translate("settings", "the workqueues' mask")},
        {Kind::Writeback, root / "sys/devices/virtual/workqueue/writeback/cpumask",
         translate("settings", "the writeback threads' mask")},
        {Kind::TimerMigration, root / "proc/sys/kernel/timer_migration", "kernel.timer_migration"},
        {Kind::Watchdog, root / "proc/sys/kernel/watchdog_cpumask",
         translate("settings", "the lockup watchdog's mask")}};
    append(knobs, findIrqs());
    // An empty mask steers nothing, and most are empty. A driver may fill one when a CPU goes
    // offline.
    std::ranges::copy_if(networkQueues(), std::back_inserter(knobs), [&](const Knob& knob) {
        return !targets.offlineSibling.empty() || !knob.read().value_or("").empty();
    });
    if (!targets.unpartitioned.empty()) {
        addConfinedCpusets(knobs, targets.unpartitioned);
    }
    for (const auto& [folder, related] : policiesOf(targets.performance)) {
        knobs.push_back({Kind::Governor, folder / "scaling_governor",
                         filled(translate("settings", "the governor of %1"), related.label()),
                         related});
    }
    append(knobs, turboSwitches(targets.noTurbo));
    addSiblings(knobs, targets);
    for (const Cpu cpu : targets.shallowIdle.list()) {
        knobs.push_back({Kind::IdleLatency,
                         cpuFile(cpu, "power/pm_qos_resume_latency_us"),
                         filled(translate("settings", "the wake-up latency limit of CPU %1"), cpu),
                         {cpu}});
    }
    if (targets.slowVmstat) {
        knobs.push_back({Kind::Vmstat, root / "proc/sys/vm/stat_interval", "vm.stat_interval"});
    }
    return knobs;
}

std::optional<Knob> findAgain(const Knob& knob) {
    if (knob.inode == 0 ? std::filesystem::exists(knob.path) : inodeOf(knob.path) == knob.inode) {
        return knob;
    }
    const auto queues = knob.inode != 0 ? networkQueues() : std::vector<Knob>{};
    const auto renamed = std::ranges::find(queues, knob.inode, &Knob::inode);
    return renamed != queues.end() ? std::optional(*renamed) : std::nullopt;
}

Knob realTimeLimit() {
    return {Kind::RealTimeLimit, kernel().root / "proc/sys/kernel/sched_rt_runtime_us",
            "kernel.sched_rt_runtime_us"};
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
    if (option == ProtectOption::NoTurbo && turboSwitches(cpus).empty()) {
        return translate("options", "this machine has no switch for turbo");
    }
    if (option == ProtectOption::OfflineSibling) {
        return whyNoOfflining(cpus);
    }
    for (const Cpu cpu : cpus.list()) {
        if (option == ProtectOption::Performance &&
            readValue(cpuFile(cpu, "cpufreq/scaling_available_governors")).find("performance") ==
                std::string::npos) {
            return filled(translate("options", "CPU %1 has no such governor, as is usual in a VM"),
                          cpu);
        }
        if (option == ProtectOption::ShallowIdle &&
            readValue(cpuFile(cpu, "power/pm_qos_resume_latency_us")).empty()) {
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
                filled(
                    translate("options",
                              "The option \"%1\" cannot be had, because %2. Leave the option out."),
                    nameOf(option), *why));
        }
    }
}

} // namespace coreshield
