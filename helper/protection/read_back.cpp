#include "helper/protection/read_back.h"

#include "common/kernel/affinity.h"

#include "common/text.h"
#include "helper/protection/cgroup_manager.h"
#include "helper/protection/task_masks.h"

#include <fmt/format.h>

namespace coreshield {
namespace {

constexpr std::size_t maxListedProcesses = 64;

Error conflict(const CpuSet& cpus, const std::string& cause) {
    return {ErrorKind::Conflict, fmt::format("{} cannot be protected: {}. {}", cpus.label(), cause,
                                             rivalOf(cpus).value_or("Try other CPUs."))};
}

std::vector<AdmittedProcess> listAdmitted(const Protection& protection) {
    std::vector<AdmittedProcess> admitted;
    const auto add = [&](Pid id, bool isThread) {
        const auto stat =
            admitted.size() < maxListedProcesses ? TaskStat::read({id, id}) : std::nullopt;
        if (const auto owner = stat ? TaskOwner::read(id) : std::nullopt; stat && owner) {
            const auto change =
                std::ranges::find(protection.changes, cgroupOf(id).value_or(""), &Change::target);
            admitted.push_back({owner->pid, owner->uid, stat->name, isThread ? id : 0,
                                change != protection.changes.end() ? change->before : ""});
        }
    };
    std::set<Pid> split;
    for (const Change& change : protection.changes) {
        if (change.kind != Change::Kind::Thread) {
            continue;
        }
        for (const Pid tid : threadsIn(change.target)) {
            if (TaskOwner::read(tid).value_or(TaskOwner{}).pid == change.pid) {
                split.insert(change.pid);
                add(tid, true);
            }
        }
    }
    for (const Pid pid : processesIn(protection.cgroup)) {
        if (!split.contains(pid)) {
            add(pid, false);
        }
    }
    return admitted;
}

/// Empty if there is none.
std::string findProblem(const Protection& protection, const Health& health, bool guarded) {
    const CpuSet& cpus = protection.cpus;
    if (const CpuSet offline = cpus - Machine::read().online; !offline.empty()) {
        return fmt::format("{} went offline. Bring it back, or release {}.", offline.label(),
                           cpus.toString());
    }
    std::vector<std::string> sentences;
    const auto trouble = std::ranges::find_if(
        health.troubles, [&](const Trouble& each) { return each.cpus.intersects(cpus); });
    if (auto broken = judge(Partition::read(protection.cgroup), cpus); !broken.problem.empty()) {
        sentences.push_back(std::move(broken.problem));
        if (guarded) {
            sentences.emplace_back("The guard keeps other programs off meanwhile.");
        }
        if (auto rival = rivalOf(cpus)) {
            sentences.push_back(std::move(*rival));
        }
    } else if (usesCgroupV1() && !guarded) {
        sentences.emplace_back("The guard is not in force, so programs can get on for a second.");
    } else if (const auto stray = findStray(cpus)) {
        sentences.push_back(fmt::format("{} is not admitted, and has not been moved off {}. End it "
                                        "if this lasts.",
                                        procHidesOtherUsers() ? "A program" : *stray,
                                        cpus.label()));
    }
    if (trouble != health.troubles.end()) {
        sentences.push_back(trouble->text);
    }
    return fmt::to_string(fmt::join(sentences, " "));
}

} // namespace

std::optional<std::string> rivalOf(const CpuSet& cpus) {
    for (const std::string& cgroup : childrenOf("/")) {
        const Partition sibling = Partition::read(cgroup);
        if (!usesCgroupV1() && !Partition::contains(sibling.cgroup) &&
            sibling.requested.intersects(cpus)) {
            return fmt::format("{} claims {}: take {} out of its AllowedCPUs= or cpuset.cpus.",
                               printable(cgroup.substr(1)), sibling.requested.label(),
                               cpus.toString());
        }
    }
    return std::nullopt;
}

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
    return std::ranges::any_of(childrenOf("/"), [](const std::string& cgroup) {
        const Path folder = cgroupFolder(cgroup);
        return !readValue(folder / "cpuset.cpus").empty() ||
               !readValue(folder / "cpuset.mems").empty() ||
               readValue(folder / "cgroup.subtree_control").find("cpuset") != std::string::npos;
    });
}

std::vector<Intruder> describeStrays(const std::vector<TaskMask>& tasks) {
    std::vector<Intruder> evicted;
    for (const TaskMask& task : tasks) {
        if (const auto owner = TaskOwner::read(task.id.tid); owner && !task.stat.isKernelThread()) {
            const Path cgroup = unitPathOf(task.id.pid);
            evicted.push_back({.pid = task.id.pid,
                               .name = task.stat.name,
                               .uid = owner->uid,
                               .unit = printable(cgroup.filename().native()),
                               .targetPid = task.id.pid,
                               .targetTid = task.id.tid,
                               .targetName = task.stat.name,
                               .onCpu = task.stat.lastCpu,
                               .asked = task.mask,
                               .outcome = Outcome::Evicted});
            evicted.back().noteAttemptAt(monotonicNs());
        }
    }
    return evicted;
}

std::vector<Intruder> evictedAmong(std::vector<Intruder> strays, const CpuSet& cpus) {
    for (Intruder& stray : strays) {
        stray.granted = affinityOf(stray.targetTid).value_or(CpuSet{});
    }
    std::erase_if(strays, [&](const Intruder& stray) { return stray.granted.intersects(cpus); });
    return strays;
}

Status readStatus(const Protections& protections, const Health& health, const CpuSet& guarded) {
    Status status;
    for (const Protection& protection : protections) {
        const bool isGuarded = guarded.includes(protection.cpus);
        const std::string problem = findProblem(protection, health, isGuarded);
        status.add({.cpus = protection.cpus,
                    .state = problem.empty() ? State::Protected : State::Partial,
                    .problem = problem,
                    .owner = protection.owner,
                    .persistent = protection.persistent,
                    .admitted = listAdmitted(protection),
                    .options = optionNames(protection.options),
                    .guarded = isGuarded});
    }
    std::ranges::sort(status.protections, {}, [](const auto& each) { return each.cpus.list(); });
    status.remaining = remainingNoise(status.cpus, health.refusals);
    if (auto why = whyNoCpusets()) {
        status.unavailable.push_back(std::move(*why));
    }
    return status;
}

std::string statusFingerprint(const Protections& protections) {
    std::string text;
    for (const Protection& protection : protections) {
        text += fmt::format("{} {} {}", protection.cgroup, protection.persistent,
                            Partition::read(protection.cgroup).flaw(protection.cpus));
        for (const AdmittedProcess& each : listAdmitted(protection)) {
            text += fmt::format(" {} {} {}", each.pid, each.tid, each.name);
        }
    }
    return text;
}

} // namespace coreshield
