#include "helper/protection/admissions.h"

#include "common/clock.h"
#include "common/kernel/affinity.h"
#include "common/kernel/reservation.h"
#include "helper/protection/child_cgroups.h"
#include "helper/protection/task_masks.h"

#include <spdlog/spdlog.h>

namespace coreshield {
namespace {

using Way = Entrant::Way;

std::vector<Pid> tidsOf(const Entrant& entrant) {
    std::vector<Pid> tids;
    for (const Pid pid : entrant.processes) {
        std::ranges::transform(threadsOf(pid), std::back_inserter(tids), &ThreadId::tid);
    }
    return entrant.workload.tid != 0 ? std::vector{entrant.workload.tid} : tids;
}

void moveIn(const Entrant& entrant) {
    const Workload& workload = entrant.workload;
    if (entrant.way != Way::New || workload.home.empty()) {
        return;
    }
    if (workload.tid != 0) {
        moveThread(workload.tid, workload.cgroup);
    }
    for (const Pid pid : entrant.processes) {
        moveProcess(pid, workload.cgroup);
    }
}

void requireAlive(const Workload& workload) {
    if (workload.process.pid != 0 &&
        (!Pidfd::reopen(workload.process) ||
         (workload.tid != 0 && !TaskStat::read({workload.process.pid, workload.tid})))) {
        throw Error(ErrorKind::Conflict,
                    fmt::format("It is too late: {} ended while it was being admitted.",
                                workload.subject.label()));
    }
}

bool hasBecomeItsUser(const Workload& workload) {
    return std::ranges::any_of(processesIn(workload.cgroup), [&](Pid pid) {
        const auto owner = TaskOwner::read(pid);
        return owner && owner->uid == workload.uid && !owner->mixedUids;
    });
}

} // namespace

void Admissions::admit(const std::vector<Entrant>& entrants,
                       const std::function<void()>& beforePlacing) {
    journal_.expectDisturbance();
    std::map<Pid, CpuSet> pinning;
    for (const Entrant& entrant : entrants) {
        pinning.merge(pinningOf(entrant));
    }
    const std::vector<Workload> before = journal_.workloads;
    try {
        std::ranges::for_each(entrants, [this](const Entrant& each) { enrol(each); });
        journal_.commit();
        takeCpus(entrants);
        beforePlacing();
        for (const Entrant& entrant : entrants) {
            requireAlive(entrant.workload);
            moveIn(entrant);
            requireAlive(entrant.workload);
            place(entrant, pinning);
        }
    } catch (const std::exception&) {
        for (Workload& workload : journal_.workloads) {
            const auto old = std::ranges::find(before, workload.cgroup, &Workload::cgroup);
            workload.cpus = old != before.end() ? old->cpus : workload.cpus;
            workload.stage = old != before.end() ? workload.stage : Stage::Ending;
        }
        (void)attempt([this] { settle(); });
        keepInPlace(true);
        throw;
    }
    for (Workload& workload : journal_.workloads) {
        workload.stage = workload.stage == Stage::Starting ? Stage::InForce : workload.stage;
    }
    absorbParts(entrants);
}

/// A whole takes the place of its parts, once it has its CPUs.
void Admissions::absorbParts(const std::vector<Entrant>& entrants) {
    const Workload& whole = entrants.front().workload;
    bool hasParts = false;
    for (Workload& part : journal_.workloads) {
        const bool isItsThread = part.tid != 0 && part.process == whole.process;
        if (entrants.front().way == Way::New && whole.tid == 0 && part.cgroup != whole.cgroup &&
            (isItsThread ||
             (isWithin(part.cgroup, whole.cgroup) && whole.cpus.includes(part.cpus)))) {
            part.stage = Stage::Ending;
            hasParts = true;
        }
    }
    if (hasParts) {
        journal_.tryCommit();
        settle();
        handOver(entrants);
        keepInPlace(true);
    }
}

/// The threads that have chosen some of the CPUs keep their choice.
std::map<Pid, CpuSet> Admissions::pinningOf(const Entrant& entrant) const {
    std::map<Pid, CpuSet> pinning;
    for (const Pid tid : entrant.way != Way::Pinned ? tidsOf(entrant) : std::vector<Pid>{}) {
        const CpuSet mask = affinityOf(tid).value_or(CpuSet{});
        const Workload* present = journal_.workloadAt(cgroupOf(tid).value_or(""));
        const CpuSet own = present != nullptr ? mask : journal_.affinities.ownMask(tid, mask);
        if (!own.empty() && entrant.workload.cpus.includes(own) &&
            (present == nullptr || mask != present->cpus)) {
            pinning[tid] = own;
        }
    }
    return pinning;
}

Workload& Admissions::workloadOf(const Entrant& entrant) const {
    return *std::ranges::find(journal_.workloads, entrant.workload.cgroup, &Workload::cgroup);
}

void Admissions::enrol(const Entrant& entrant) {
    const Workload& workload = entrant.workload;
    if (entrant.way == Way::Regranted) {
        workloadOf(entrant).cpus = workload.cpus;
        workloadOf(entrant).guardOnly = false;
    } else if (entrant.way == Way::New) {
        journal_.workloads.push_back(workload);
        journal_.workloads.back().cgroupId = cgroupId(workload.cgroup);
    }
}

void Admissions::takeCpus(const std::vector<Entrant>& entrants) {
    for (const Entrant& entrant : entrants) {
        if (entrant.way == Way::New && !entrant.workload.home.empty()) {
            makeChildCgroup(entrant.workload.cgroup);
            workloadOf(entrant).cgroupId = cgroupId(entrant.workload.cgroup);
        }
    }
    handOver(entrants);
}

/// Falls back to the guard for those whose partition the kernel refuses.
void Admissions::handOver(const std::vector<Entrant>& entrants) {
    partitions_.apply();
    const CpuSet online = Machine::read().online;
    for (const Holder& holder : journal_.holders) {
        const std::string flaw = online.includes(holder.cpus) ? flawOf(holder) : "";
        for (const Entrant& entrant : entrants) {
            if (!flaw.empty() && entrant.way != Way::Pinned &&
                workloadOf(entrant).holder() == holder.cgroup) {
                spdlog::info("The guard is to hold {} for {}: {}", holder.cpus.label(),
                             holder.cgroup, flaw);
                workloadOf(entrant).guardOnly = true;
            }
        }
    }
    if (partitions_.areOutOfDate()) {
        partitions_.apply();
    }
}

void Admissions::place(const Entrant& entrant, const std::map<Pid, CpuSet>& pinning) const {
    const Workload& workload = entrant.workload;
    std::vector<Pid> tids = tidsOf(entrant);
    if (entrant.way != Way::Pinned) {
        tids.clear();
        for (const auto& [tid, innermost] : admittedThreads(journal_)) {
            if (innermost->cgroup == workload.cgroup) {
                tids.push_back(tid);
            }
        }
    }
    for (const Pid tid : tids) {
        const auto pinned = pinning.find(tid);
        if (!setAffinity(tid, pinned != pinning.end() ? pinned->second : workload.cpus) &&
            errno == EINVAL &&
            !TaskStat::read({tid, tid}).value_or(TaskStat{}).hasFixedAffinity()) {
            throw Error(
                ErrorKind::Conflict,
                fmt::format("The cpuset of {} leaves out {}, and no partition can reach it here. "
                            "Add those CPUs to its AllowedCPUs= or cpuset.cpus.",
                            workload.subject.label(), workload.cpus.label()));
        }
    }
}

void Admissions::settle() {
    std::map<std::string, Error> stuck; // One such must not keep CPUs, or hold up the others.
    for (const Workload& workload : journal_.workloads) {
        if (workload.stage == Stage::Ending && !workload.home.empty()) {
            if (const auto failure =
                    failureOf(attempt([&] { dissolveChildCgroup(workload.cgroup); }))) {
                stuck.emplace(workload.cgroup, *failure);
            }
        }
    }
    partitions_.apply();
    const auto isOver = [&](const Workload& each) {
        return each.stage == Stage::Ending && !stuck.contains(each.cgroup);
    };
    for (const Workload& workload : journal_.workloads) {
        if (isOver(workload) && !workload.home.empty()) {
            removeSharedHolder(workload.holder());
        }
    }
    std::erase_if(journal_.workloads, isOver);
    if (!stuck.empty()) {
        throw Error(stuck.begin()->second);
    }
}

bool Admissions::endSpent() {
    for (Workload& workload : journal_.workloads) {
        if (workload.trialEndsNs != 0 && hasBecomeItsUser(workload)) {
            workload.trialEndsNs = 0;
            journal_.tryCommit();
        }
        if (cgroupId(workload.cgroup) != workload.cgroupId || threadsIn(workload.cgroup).empty() ||
            (workload.trialEndsNs != 0 && monotonicNs() > workload.trialEndsNs)) {
            workload.stage = Stage::Ending;
        }
    }
    return std::ranges::count(journal_.workloads, Stage::Ending, &Workload::stage) > 0;
}

void Admissions::keepInPlace(bool all) const {
    if (journal_.workloads.empty() ||
        (!all && std::ranges::count(journal_.holders, Holder::By::Guard, &Holder::by) == 0)) {
        return;
    }
    for (const Workload& workload : journal_.workloads) {
        (void)attempt([&] { // It may just have ended.
            inheritCpuset(workload.holder());
            inheritCpuset(workload.cgroup);
        });
    }
    const CpuSet reserved = cpusOf(journal_.protections);
    const CpuSet usual = Machine::read().housekeeping(reserved);
    for (const auto& [tid, workload] : admittedThreads(journal_)) {
        const CpuSet mask = affinityOf(tid).value_or(CpuSet{});
        if (workload->cpus.includes(mask)) {
            continue;
        }
        // One that has picked some of the other CPUs for itself disturbs nobody.
        if (mask.intersects(workload->cpus)) {
            setAffinity(tid, mask & workload->cpus);
        } else if (mask.includes(usual) || mask.intersects(reserved) ||
                   journal_.affinities.disturbed) {
            setAffinity(tid, workload->cpus);
        }
    }
}

} // namespace coreshield
