#include "helper/protection/read_back.h"

#include "common/affinity.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/kernel_status.h"
#include "common/text.h"
#include "helper/protection/cgroup_manager.h"
#include "helper/protection/task_masks.h"

#include <fmt/format.h>

namespace coreshield {
namespace {

constexpr std::size_t maxListedProcesses = 64;

/// Names the top-level cgroup that stands in the way, if one does.
Error conflict(const CpuSet& cpus, const std::string& cause) {
    std::string wayOut = "Try other CPUs.";
    for (const auto& name : listFolder(cgroupFolder("/"))) {
        const Partition sibling = Partition::read("/" + name);
        if (sibling.cgroup != Partition::cgroupFor(cpus) && sibling.requested.intersects(cpus)) {
            wayOut = fmt::format("{} claims {}: take {} out of its AllowedCPUs= or cpuset.cpus.",
                                 printable(name), sibling.requested.label(), cpus.toString());
        }
    }
    return {ErrorKind::Conflict,
            fmt::format("{} cannot be protected: {}. {}", cpus.label(), cause, wayOut)};
}

ProtectionStatus readProtection(const Protection& protection) {
    ProtectionStatus status = judge(Partition::read(protection.cgroup), protection.cpus);
    status.owner = protection.owner;
    status.persistent = protection.persistent;
    const auto stray = status.state == State::Protected ? findStray(protection.cpus) : std::nullopt;
    if (stray) {
        status.state = State::Partial;
        status.problem = fmt::format("{} is not admitted and can still run on {}. Move it with "
                                     "taskset, or end it.",
                                     *stray, protection.cpus.label());
    }
    for (const Pid pid : processesIn(protection.cgroup)) {
        const auto stat = TaskStat::read({pid, pid});
        const auto owner = TaskOwner::read(pid);
        if (stat && owner) {
            status.admitted.push_back({.pid = pid, .uid = owner->uid, .name = stat->name});
        }
        if (status.admitted.size() == maxListedProcesses) {
            break;
        }
    }
    return status;
}

} // namespace

std::optional<std::string> findStray(const CpuSet& cpus) {
    std::vector<ThreadId> suspects;
    for (const ThreadId thread : allThreads()) {
        if (affinityOf(thread.tid).value_or(CpuSet{}).intersects(cpus)) {
            suspects.push_back(thread);
        }
    }
    const auto admitted = admittedThreads();
    for (const ThreadId thread : suspects) {
        const auto stat = admitted.contains(thread.tid) ? std::nullopt : TaskStat::read(thread);
        if (stat && !stat->isKernelThread() && !stat->isExiting()) {
            return fmt::format("{} (thread {})", stat->name, thread.tid);
        }
    }
    return std::nullopt;
}

void requireUnclaimed(const CpuSet& cpus) {
    const CpuSet free = Partition::read("/").effective;
    if (!free.includes(cpus)) {
        throw conflict(cpus, "another cpuset partition has " + (cpus - free).label());
    }
}

void requireValidPartition(const Protection& protection) {
    const std::string flaw = Partition::read(protection.cgroup).flaw(protection.cpus);
    if (!flaw.empty()) {
        throw conflict(protection.cpus, flaw);
    }
}

bool isCpusetUsedByOthers() {
    return std::ranges::any_of(listFolder(cgroupFolder("/")), [](const std::string& name) {
        const Path folder = cgroupFolder("/" + name);
        return !readValue(folder / "cpuset.cpus").empty() ||
               !readValue(folder / "cpuset.mems").empty() ||
               readValue(folder / "cgroup.subtree_control").find("cpuset") != std::string::npos;
    });
}

std::vector<Intruder> evictedResidents(const std::vector<TaskMask>& before, const CpuSet& cpus) {
    const auto unixMs = unixTimeNs() / 1'000'000;
    std::vector<Intruder> evicted;
    for (const TaskMask& task : before) {
        if (task.stat.isKernelThread() || !cpus.includes(task.mask)) {
            continue;
        }
        if (const auto owner = TaskOwner::read(task.id.tid)) {
            const Path cgroup = cgroupOf(task.id.pid).value_or("");
            evicted.push_back({.pid = task.id.pid,
                               .name = task.stat.name,
                               .uid = owner->uid,
                               .unit = printable(cgroup.filename().native()),
                               .targetPid = task.id.pid,
                               .targetTid = task.id.tid,
                               .targetName = task.stat.name,
                               .onCpu = task.stat.lastCpu,
                               .asked = task.mask,
                               .granted = affinityOf(task.id.tid).value_or(CpuSet{}),
                               .outcome = Outcome::Evicted,
                               .firstUnixMs = unixMs,
                               .lastUnixMs = unixMs});
        }
    }
    return evicted;
}

Status readStatus(const Protections& protections) {
    Status status;
    for (const Protection& protection : protections) {
        status.add(readProtection(protection));
    }
    status.remaining = remainingNoise(status.cpus);
    if (auto why = whyNoPartitions()) {
        status.unavailable.push_back(std::move(*why));
    }
    return status;
}

std::string statusFingerprint(const Protections& protections) {
    std::string text;
    for (const Protection& protection : protections) {
        text += fmt::format("{} {} {}", protection.cgroup, protection.persistent,
                            Partition::read(protection.cgroup).flaw(protection.cpus));
        auto pids = processesIn(protection.cgroup);
        pids.resize(std::min(pids.size(), maxListedProcesses));
        for (const Pid pid : pids) {
            text += fmt::format(" {} {}", pid, readValue(fmt::format("/proc/{}/comm", pid)));
        }
    }
    return text;
}

} // namespace coreshield
