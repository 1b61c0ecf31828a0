#include "client/affected_programs.h"

#include "base/rows.h"
#include "base/text.h"
#include "base/translation.h"
#include "dbus/bus.h"
#include "system/cgroups.h"
#include "system/machine.h"
#include "system/reservation.h"

#include <fmt/format.h>
#include <map>
#include <unistd.h>

namespace coreshield {
namespace {

using Warnings = std::map<std::string, Note>; // By unit, so that each is named once.

/// The CPUAffinity= of each service that systemd has loaded, or that an administrator has
/// configured. A distribution's own files name no CPUs, and loading them all would take seconds.
/// A transient service never starts again, so it counts only by its running processes.
std::map<std::string, CpuSet> affinitiesOfServices() {
    using Words = std::vector<std::string>;
    using Text = std::string;
    using Unit = sdbus::Struct<Text, Text, Text, Text, Text, Text, sdbus::ObjectPath, std::uint32_t,
                               Text, sdbus::ObjectPath>;
    Bus bus;
    const Address systemd = systemdAddress();
    Words configured;
    for (const std::string& folder : bus.property<Words>(systemd, "UnitPath")) {
        if (folder.ends_with("/lib/systemd/system") && !folder.starts_with("/usr/local")) {
            continue;
        }
        for (const std::string& name : listFolder(folder)) {
            const std::string unit = name.ends_with(".d") ? Path(name).stem().native() : name;
            if (unit.ends_with(".service") && !unit.ends_with("@.service") &&
                printable(unit) == unit) {
                configured.push_back(unit);
            }
        }
    }
    std::map<std::string, CpuSet> found;
    for (const auto& question :
         {bus.newCall(systemd, "ListUnitsByPatterns", Words{}, Words{"*.service"}),
          bus.newCall(systemd, "ListUnitsByNames", configured)}) {
        std::vector<Unit> units;
        auto reply = bus.call(question);
        reply >> units;
        for (const Unit& unit : units) {
            const auto bytes = bus.property<std::vector<std::uint8_t>>(
                {systemd.service, unit.get<6>(), systemd.service + ".Service"}, "CPUAffinity");
            if (!bytes.empty() &&
                !bus.property<bool>({systemd.service, unit.get<6>(), systemd.service + ".Unit"},
                                    "Transient")) {
                found[unit.get<0>()] = CpuSet::fromBytes(bytes);
            }
        }
    }
    return found;
}

void warnOfServices(Warnings& warnings, const CpuSet& cpus) {
    for (const auto& [unit, affinity] : attempt(affinitiesOfServices).valueOr({})) {
        if (!affinity.empty() && cpus.includes(affinity)) {
            warnings[unit] = {
                "service",
                filled(translate(
                           "preview",
                           "The service %1 has CPUAffinity=%2. It is moved off, and cannot start "
                           "unless a rule admits it."),
                       printable(unit), affinity.toString()),
                filled(translate("preview", "Give it other CPUs, or run: core-shieldctl rules "
                                            "admit --cpus %1 --unit %2"),
                       affinity.toString(), printable(unit))};
        }
    }
}

void warnOfTenant(Warnings& warnings, Pid pid, const CpuSet& mask, const CpuSet& cpus) {
    const Path unit = unitPathOf(pid);
    const std::string name = TaskStat::read({pid, pid}).value_or(TaskStat{}).name;
    const std::string kind(kindOfTenant(unit.native(), name));
    if (kind.empty() || name.starts_with("core-shield")) { // Those only keep off what is watched.
        return;
    }
    auto pattern = translate("preview", "%1, in the service %2, is pinned to %3 and loses %4.");
    if (kind != "service") {
        pattern =
            kind == "vm"
                ? translate("preview", "%1, a VM in %2, is pinned to %3 and loses %4.")
                : translate("preview", "%1, in the container %2, is pinned to %3 and loses %4.");
    }
    warnings.try_emplace(
        kind == "vm" ? std::to_string(pid) : unit.filename().native(),
        Note{kind,
             filled(pattern, taskLabel(name, {pid, 0}), printable(unit.filename().native(), 60),
                    mask.label(), (mask & cpus).label()),
             translate("preview", "Admit it as the workload, or choose other CPUs.")});
}

/// systemd gives what it starts its own mask, which tuned narrows. That is no pinning.
CpuSet unpinnedMask(const CpuSet& cpus) {
    const CpuSet shared = Machine::read().shared(protectedCpus() | foreignCpus());
    const CpuSet ofInit = shared & kernel().affinityOf(1).value_or(shared);
    return cpus.includes(ofInit) ? shared : ofInit;
}

} // namespace

std::string PinnedTask::admitLine() const {
    return fmt::format("core-shieldctl admit --cpus {} --{} {}", cpus.toString(),
                       tid != 0 ? "tid" : "pid", tid != 0 ? tid : pid);
}

std::string_view kindOfTenant(std::string_view unitPath, std::string_view processName) {
    const auto mentions = [](std::string_view text, std::initializer_list<const char*> marks) {
        return std::ranges::any_of(
            marks, [&](const char* mark) { return text.find(mark) != std::string_view::npos; });
    };
    if (mentions(unitPath, {"/machine-qemu"}) ||
        mentions(processName, {"qemu-", "firecracker", "cloud-hyperviso", "crosvm", "VBoxHeadless",
                               "VirtualBoxVM", "vmware-vmx"})) {
        return "vm";
    }
    if (mentions(unitPath,
                 {"/docker-", "/docker/", "/libpod-", "/lxc", "kubepods", "/machine.slice/"})) {
        return "container";
    }
    return unitPath.ends_with(".service") ? "service" : "";
}

AffectedPrograms AffectedPrograms::find(const CpuSet& cpus, bool keepsPinned) {
    const CpuSet usual = unpinnedMask(cpus);
    AffectedPrograms found;
    Warnings warnings;
    warnOfServices(warnings, cpus);
    for (const Pid pid : allProcesses()) {
        const auto threads = threadsOf(pid);
        std::vector<PinnedTask> pinned;
        for (const ThreadId thread :
             pid != static_cast<Pid>(getpid()) ? threads : std::vector<ThreadId>{}) {
            const CpuSet mask = kernel().affinityOf(thread.tid).value_or(CpuSet{});
            const auto stat = mask.intersects(cpus) && !mask.includes(usual)
                                  ? TaskStat::read(thread)
                                  : std::nullopt;
            if (!stat || stat->isKernelThread() || stat->isExiting()) {
                continue;
            }
            if (!keepsPinned || !cpus.includes(mask)) {
                warnOfTenant(warnings, pid, mask, cpus);
            }
            if (cpus.includes(mask)) {
                pinned.push_back({pid, thread.tid, stat->name, mask});
            }
        }
        const auto isLikeFirst = [&](const PinnedTask& each) {
            return each.cpus == pinned[0].cpus;
        };
        if (!pinned.empty() && pinned.size() == threads.size() &&
            std::ranges::all_of(pinned, isLikeFirst)) {
            pinned.resize(1);
            pinned[0].tid = 0;
        }
        append(found.pinned, pinned);
    }
    for (auto& each : warnings) {
        found.warnings.push_back(std::move(each.second));
    }
    return found;
}

} // namespace coreshield
