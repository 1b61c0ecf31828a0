#include "helper/protection/read_back.h"

#include "base/fields.h"
#include "base/text.h"
#include "helper/protection/slices.h"
#include "helper/protection/task_masks.h"

#include <fmt/ranges.h>
#include <set>

namespace coreshield {
namespace {

constexpr std::size_t maxListedProcesses = 64;

std::vector<AdmittedProcess> listAdmitted(const Journal& journal, const Protection& protection) {
    std::vector<AdmittedProcess> admitted;
    std::set<Pid> covered; // Threads of the processes that are listed whole.
    for (const auto& [tid, workload] : admittedThreads(journal)) {
        const auto owner = admitted.size() < maxListedProcesses &&
                                   workload->cpus.intersects(protection.cpus) &&
                                   (workload->tid != 0 || !covered.contains(tid))
                               ? TaskOwner::read(tid)
                               : std::nullopt;
        const bool isThread = owner && workload->tid != 0 && owner->pid == workload->process.pid;
        if (!owner || (!isThread && !covered.insert(owner->pid).second)) {
            continue;
        }
        for (const ThreadId thread : isThread ? std::vector<ThreadId>{} : threadsOf(owner->pid)) {
            covered.insert(thread.tid);
        }
        if (const auto stat = TaskStat::read({owner->pid, isThread ? tid : owner->pid})) {
            admitted.push_back({owner->pid, owner->uid, stat->name, isThread ? tid : 0,
                                workload->home.empty() ? workload->cgroup : workload->home});
        }
    }
    return admitted;
}

std::vector<WorkloadStatus> listWorkloads(const Journal& journal, const Protection& protection) {
    std::vector<WorkloadStatus> listed;
    for (const Workload& each : journal.workloads) {
        const auto tids =
            each.cpus.intersects(protection.cpus) ? threadsIn(each.cgroup) : std::vector<Pid>{};
        if (tids.empty()) {
            continue;
        }
        // A VM has one for each vCPU, and a process one for each cgroup that it has spread to.
        if (const auto same = std::ranges::find(listed, each.subject, &WorkloadStatus::subject);
            same != listed.end()) {
            same->cpus = same->cpus | each.cpus;
            continue;
        }
        // Its children may have outlived it.
        const Pid id =
            each.tid == 0 && Pidfd::reopen(each.process) ? each.process.pid : tids.front();
        listed.push_back({each.subject.kind, each.subject.name,
                          TaskStat::read({id, id}).value_or(TaskStat{}).name, each.uid, each.cpus});
    }
    return listed;
}

/// The first of those that were found on `cpus` and still may run there.
std::optional<std::string> foreignTaskOn(const CpuSet& cpus, const Health& health) {
    for (const ForeignTask& task : health.foreignTasks) {
        if (kernel().affinityOf(task.tid).value_or(CpuSet{}).intersects(task.cpus & cpus)) {
            return fmt::format("{} (thread {})", task.name, task.tid);
        }
    }
    return std::nullopt;
}

/// Empty if there is none.
std::string findProblem(const Journal& journal, const Protection& protection, const Health& health,
                        bool hasGuard) {
    const CpuSet& cpus = protection.cpus;
    if (const CpuSet offline = cpus - Machine::read().online; !offline.empty()) {
        return fmt::format("{} went offline. Bring it back, or release {}.", offline.label(),
                           offline.toString());
    }
    std::vector<std::string> sentences;
    const auto trouble = std::ranges::find_if(
        health.troubles, [&](const Trouble& each) { return each.cpus.intersects(cpus); });
    if (const std::string flaw = flawOf(journal, protection); !flaw.empty()) {
        sentences.push_back(notReserved(cpus, flaw));
        if (hasGuard) {
            sentences.emplace_back("The guard keeps other programs off meanwhile.");
        }
        if (auto rival = rivalOf(cpus)) {
            sentences.push_back(std::move(*rival));
        }
    } else if (!hasGuard && unpartitionedCpus(journal).intersects(cpus)) {
        sentences.emplace_back("The guard is not in force, so programs can get on for a second.");
    } else if (const auto foreignTask = foreignTaskOn(cpus, health)) {
        sentences.push_back(fmt::format("{} is not admitted, and has not been moved off {}. End it "
                                        "if this lasts.",
                                        procHidesOtherUsers() ? "A program" : *foreignTask,
                                        cpus.label()));
    }
    if (trouble != health.troubles.end()) {
        sentences.push_back(trouble->text);
    }
    return fmt::to_string(fmt::join(sentences, " "));
}

std::string problemIn(const Status& status, const CpuSet& cpus) {
    const auto found = std::ranges::find(status.protections, cpus, &ProtectionStatus::cpus);
    return found != status.protections.end() ? found->problem : "";
}

/// The first among those that have any of `cpus`; empty if all hold.
std::string flawOfHolders(const Journal& journal, const CpuSet& cpus) {
    Reservation record;
    std::ranges::copy_if(journal.holders, std::back_inserter(record.holders),
                         [&](const Holder& each) { return each.cpus.intersects(cpus); });
    return record.flaw();
}

/// As the kernel has it: the guard is left with what a partition has lost.
Holder asItIs(Holder holder) {
    if (holder.by == Holder::By::Partition &&
        !Partition::read(holder.cgroup).flaw(holder.cpus).empty()) {
        holder.by = Holder::By::Guard;
    }
    return holder;
}

} // namespace

std::optional<std::string> rivalOf(const CpuSet& cpus) {
    for (const std::string& cgroup : childrenOf("/")) {
        const Partition sibling = Partition::read(cgroup);
        if (!usesCgroupV1() && !cgroup.starts_with(Reservation::slicePrefix) &&
            sibling.requested.intersects(cpus)) {
            return fmt::format("{} claims {}: take {} out of its AllowedCPUs= or cpuset.cpus.",
                               printable(cgroup.substr(1)), sibling.requested.label(),
                               cpus.toString());
        }
    }
    return std::nullopt;
}

std::vector<ForeignTask> findForeignTasks(const Journal& journal) {
    const CpuSet reserved = cpusOf(journal.protections);
    std::vector<std::pair<ThreadId, CpuSet>> suspects;
    for (const ThreadId thread : reserved.empty() ? std::vector<ThreadId>{} : allThreads()) {
        if (auto mask = kernel().affinityOf(thread.tid).value_or(CpuSet{});
            mask.intersects(reserved)) {
            suspects.emplace_back(thread, std::move(mask));
        }
    }
    const auto admitted = admittedThreads(journal);
    std::vector<ForeignTask> found;
    for (const auto& [thread, mask] : suspects) {
        const auto workload = admitted.find(thread.tid);
        const bool isAdmitted = workload != admitted.end();
        const CpuSet cpus = (mask & reserved) - (isAdmitted ? workload->second->cpus : CpuSet{});
        const bool mayStay = isAdmitted ? cpus.empty() : journal.isExpected(thread.tid, mask);
        const auto stat = mayStay ? std::nullopt : TaskStat::read(thread);
        if (stat && !stat->isKernelThread() && !stat->isExiting()) {
            found.push_back({thread.tid, stat->name, cpus});
        }
    }
    return found;
}

std::string flawOf(const Journal& journal, const Protection& protection) {
    if (!Reservation::read(protection.slice)) {
        return "its slice has been removed";
    }
    return flawOfHolders(journal, protection.cpus);
}

CpuSet unpartitionedCpus(const Journal& journal) {
    return cpusOf(journal.holders,
                  [](const Holder& each) { return asItIs(each).by == Holder::By::Guard; });
}

void requireValidPartitions(const Journal& journal, const CpuSet& cpus) {
    if (const std::string flaw = flawOfHolders(journal, cpus); !flaw.empty()) {
        throw Error(ErrorKind::Conflict, "{} cannot be protected: {}. {}", cpus.label(), flaw,
                    rivalOf(cpus).value_or("Try other CPUs."));
    }
}

std::vector<Intruder> describeForeignTasks(const std::vector<TaskMask>& tasks) {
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

std::vector<Intruder> evictedAmong(std::vector<Intruder> foreignTasks, const CpuSet& cpus) {
    for (Intruder& foreignTask : foreignTasks) {
        foreignTask.granted = kernel().affinityOf(foreignTask.targetTid).value_or(CpuSet{});
    }
    std::erase_if(foreignTasks, [&](const Intruder& foreignTask) {
        return foreignTask.granted.intersects(cpus);
    });
    return foreignTasks;
}

Status readStatus(const Journal& journal, const Health& health, bool hasGuard, const Status* last) {
    Status status{.holders = journal.holders};
    if (last == nullptr) {
        std::ranges::transform(journal.holders, status.holders.begin(), asItIs);
    }
    std::ranges::sort(status.holders, {}, [](const Holder& each) { return each.cpus.list(); });
    const CpuSet guarded = hasGuard ? unpartitionedCpus(journal) : CpuSet{};
    for (const Protection& protection : journal.protections) {
        const std::string problem = last != nullptr
                                        ? problemIn(*last, protection.cpus)
                                        : findProblem(journal, protection, health, hasGuard);
        status.add({.cpus = protection.cpus,
                    .state = problem.empty() ? State::Protected : State::Partial,
                    .problem = problem,
                    .owner = protection.owner,
                    .persistent = protection.persistent,
                    .admitted = listAdmitted(journal, protection),
                    .options = optionNames(protection.options),
                    .guarded = guarded.intersects(protection.cpus),
                    .workloads = listWorkloads(journal, protection)});
    }
    std::ranges::sort(status.protections, {}, [](const auto& each) { return each.cpus.list(); });
    status.remaining = remainingNoise(status.cpus, health.refusals);
    for (const Protection& protection : journal.protections) {
        if (const CpuSet cpus = (guarded & protection.cpus) - Machine::read().isolated;
            has(protection.options, ProtectOption::Pinned) && cpus.size() > 1) {
            status.remaining.push_back(
                {"balancing",
                 fmt::format(
                     "The scheduler still balances load among {}, as no partition holds them.",
                     cpus.label()),
                 "Pin each thread to one CPU."});
        }
    }
    if (auto why = whyNoCpusets()) {
        status.unavailable.push_back(std::move(*why));
    }
    return status;
}

std::string statusFingerprint(const Journal& journal, const Health& health) {
    std::string text;
    for (const Holder& holder : journal.holders) {
        text += fmt::format("{} {} {} ", holder.cgroup, holder.cpus.toString(), nameOf(holder.by));
    }
    for (const Workload& workload : journal.workloads) {
        text += fmt::format("{} {} ", workload.cgroup, workload.cpus.toString());
    }
    for (const Trouble& trouble : health.troubles) {
        text += trouble.text;
    }
    for (const Protection& protection : journal.protections) {
        text += fmt::format("{} {} {} {}", protection.slice, protection.persistent,
                            flawOf(journal, protection),
                            foreignTaskOn(protection.cpus, health).value_or(""));
        for (const AdmittedProcess& each : listAdmitted(journal, protection)) {
            text += fmt::format(" {} {} {}", each.pid, each.tid, each.name);
        }
    }
    return text;
}

} // namespace coreshield
