#include "common/kernel/residents.h"

#include "common/kernel/affinity.h"
#include "common/kernel/cgroups.h"
#include "common/kernel/machine.h"
#include "common/kernel/reservation.h"
#include "common/text.h"
#include "common/translation.h"

#include <fmt/core.h>
#include <map>
#include <unistd.h>

namespace coreshield {
namespace {

using Warnings = std::map<std::string, Note>; // By unit, so that each is named once.

/// Each service's file and drop-ins. A later folder overrides an earlier one.
std::map<std::string, std::map<std::string, Path>> findUnitFiles() {
    std::map<std::string, std::map<std::string, Path>> units;
    for (const Path folder :
         {"/usr/lib/systemd/system", "/usr/local/lib/systemd/system", "/run/systemd/system",
          "/etc/systemd/system", "/run/systemd/system.control", "/etc/systemd/system.control"}) {
        for (const std::string& name : listFolder(folder)) {
            if (name.ends_with(".service")) {
                units[name][""] = folder / name;
            } else if (name.ends_with(".service.d")) {
                for (const std::string& dropIn : listFolder(folder / name)) {
                    if (dropIn.ends_with(".conf")) {
                        units[Path(name).stem()][dropIn] = folder / name / dropIn;
                    }
                }
            }
        }
    }
    return units;
}

void warnOfUnitFiles(Warnings& warnings, const CpuSet& cpus) {
    for (const auto& [unit, paths] : findUnitFiles()) {
        std::vector<std::string> files;
        for (const auto& each : paths) {
            files.push_back(readValue(each.second));
        }
        const CpuSet affinity = affinityInUnit(files);
        if (!affinity.empty() && cpus.includes(affinity)) {
            warnings[unit] = {
                "service",
                filled(
                    translate("preview",
                              "The service %1 has CPUAffinity=%2. It loses that, and cannot start "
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

} // namespace

std::string Resident::admitLine() const {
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

CpuSet affinityInUnit(const std::vector<std::string>& files) {
    CpuSet cpus;
    for (const std::string& file : files) {
        for (const auto line : split(file, "\n")) {
            const auto [key, value] = cut(line, '=');
            if (value && trimmed(key) == "CPUAffinity") {
                // An empty value starts afresh, and so does "numa", which names no CPU.
                const auto more = attempt([text = *value] { return CpuSet::fromKernel(text); });
                const bool adds = more.error() == nullptr && !more.value().empty();
                cpus = adds ? cpus | more.value() : CpuSet{};
            }
        }
    }
    return cpus;
}

Residents Residents::find(const CpuSet& cpus, bool keepsPinned) {
    const CpuSet usual = Machine::read().housekeeping(protectedCpus() | foreignCpus());
    Residents found;
    Warnings warnings;
    warnOfUnitFiles(warnings, cpus);
    for (const Pid pid : allProcesses()) {
        const auto threads = threadsOf(pid);
        std::vector<Resident> pinned;
        for (const ThreadId thread :
             pid != static_cast<Pid>(getpid()) ? threads : std::vector<ThreadId>{}) {
            const CpuSet mask = affinityOf(thread.tid).value_or(CpuSet{});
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
        const auto isLikeFirst = [&](const Resident& each) { return each.cpus == pinned[0].cpus; };
        if (!pinned.empty() && pinned.size() == threads.size() &&
            std::ranges::all_of(pinned, isLikeFirst)) {
            pinned.resize(1);
            pinned[0].tid = 0;
        }
        std::ranges::move(pinned, std::back_inserter(found.pinned));
    }
    for (auto& each : warnings) {
        found.warnings.push_back(std::move(each.second));
    }
    return found;
}

} // namespace coreshield
