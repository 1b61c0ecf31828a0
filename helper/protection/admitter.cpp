#include "helper/protection/admitter.h"

#include "base/clock.h"
#include "base/rows.h"
#include "helper/protection/child_cgroups.h"
#include "helper/protection/task_masks.h"
#include "system/reservation.h"

#include <spdlog/spdlog.h>

namespace coreshield {
namespace {

using Way = Admission::Way;

std::vector<Pid> tidsOf(const Admission& admission) {
    std::vector<Pid> tids;
    for (const Pid pid : admission.processes) {
        std::ranges::transform(threadsOf(pid), std::back_inserter(tids), &ThreadId::tid);
    }
    return admission.workload.tid != 0 ? std::vector{admission.workload.tid} : tids;
}

void moveIn(const Admission& admission) {
    const Workload& workload = admission.workload;
    if (admission.way != Way::New || workload.home.empty()) {
        return;
    }
    if (workload.tid != 0) {
        moveThread(workload.tid, workload.cgroup);
    }
    for (const Pid pid : admission.processes) {
        moveProcess(pid, workload.cgroup);
    }
}

void requireAlive(const Workload& workload) {
    if (workload.process.pid != 0 &&
        (!Pidfd::reopen(workload.process) ||
         (workload.tid != 0 && !TaskStat::read({workload.process.pid, workload.tid})))) {
        throw Error(ErrorKind::Conflict, "It is too late: {} ended while it was being admitted.",
                    workload.subject.label());
    }
}

bool hasBecomeItsUser(const Workload& workload) {
    return std::ranges::any_of(processesIn(workload.cgroup), [&](Pid pid) {
        const auto owner = TaskOwner::read(pid);
        return owner && owner->uid == workload.uid && !owner->mixedUids;
    });
}

/// Whether each workload that is to leave a cgroup of ours takes along CPUs that nobody keeps.
bool areOnlyReleased(const Journal& journal) {
    const CpuSet kept = cpusOf(journal.protections,
                               [](const Protection& each) { return each.stage != Stage::Ending; });
    const auto leaves = [](const Workload& each) {
        return each.stage == Stage::Ending && !each.home.empty();
    };
    const auto wouldIntrude = [&](const Workload& leaver) {
        return leaves(leaver) && std::ranges::any_of(journal.workloads, [&](const Workload& each) {
                   return each.holder() == leaver.holder() && each.cpus.intersects(kept);
               });
    };
    return std::ranges::any_of(journal.workloads, leaves) &&
           std::ranges::none_of(journal.workloads, wouldIntrude);
}

Balancing balancingOf(const Workload& workload) {
    bool spreads = false;
    for (const Pid tid : threadsIn(workload.cgroup)) {
        // The kernel keeps a reservation's books by scheduling domain.
        if (kernel().schedulingOf(tid).value_or(Scheduling{}).policy == Scheduling::deadline) {
            return Balancing::Needed;
        }
        if ((kernel().affinityOf(tid).value_or(CpuSet{}) & workload.cpus).size() > 1) {
            spreads = true;
            break;
        }
    }
    if (!spreads) {
        return Balancing::Unneeded;
    }
    return workload.balancing == Balancing::Assumed ? Balancing::Assumed : Balancing::Needed;
}

} // namespace

void Admitter::admit(const std::vector<Admission>& admissions,
                     const std::function<void()>& beforePlacing) {
    journal_.expectDisturbance();
    std::map<Pid, CpuSet> pinning;
    for (const Admission& admission : admissions) {
        pinning.merge(pinningOf(admission));
    }
    const std::vector<Workload> before = journal_.workloads;
    try {
        std::ranges::for_each(admissions, [this](const Admission& each) { enrol(each); });
        journal_.commit();
        takeCpus(admissions);
        beforePlacing();
        for (const Admission& admission : admissions) {
            requireAlive(admission.workload);
            moveIn(admission);
            requireAlive(admission.workload);
            place(admission, pinning);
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
    absorbParts(admissions);
}

/// A whole takes the place of its parts, once it has its CPUs.
void Admitter::absorbParts(const std::vector<Admission>& admissions) {
    const Workload& whole = admissions.front().workload;
    bool hasParts = false;
    for (Workload& part : journal_.workloads) {
        const bool isItsThread = part.tid != 0 && part.process == whole.process;
        if (admissions.front().way == Way::New && whole.tid == 0 && part.cgroup != whole.cgroup &&
            (isItsThread ||
             (isWithin(part.cgroup, whole.cgroup) && whole.cpus.includes(part.cpus)))) {
            part.stage = Stage::Ending;
            hasParts = true;
        }
    }
    if (hasParts) {
        journal_.tryCommit();
        settle();
        handOver(admissions);
        keepInPlace(true);
    }
}

/// The threads that have chosen some of the CPUs keep their choice.
std::map<Pid, CpuSet> Admitter::pinningOf(const Admission& admission) const {
    std::map<Pid, CpuSet> pinning;
    for (const Pid tid : admission.way != Way::Pinned ? tidsOf(admission) : std::vector<Pid>{}) {
        const CpuSet mask = kernel().affinityOf(tid).value_or(CpuSet{});
        const Workload* present = journal_.workloadOf(tid);
        const CpuSet own = present != nullptr ? mask : journal_.affinities.ownMask(tid, mask);
        if (!own.empty() && admission.workload.cpus.includes(own) &&
            (present == nullptr || mask != present->cpus)) {
            pinning[tid] = own;
        }
    }
    return pinning;
}

Workload& Admitter::workloadOf(const Admission& admission) const {
    return *std::ranges::find(journal_.workloads, admission.workload.cgroup, &Workload::cgroup);
}

void Admitter::enrol(const Admission& admission) {
    const Workload& workload = admission.workload;
    if (admission.way == Way::Regranted) {
        workloadOf(admission).cpus = workload.cpus;
        workloadOf(admission).guardOnly = false;
        workloadOf(admission).balancing = Balancing::Assumed;
    } else if (admission.way == Way::New) {
        journal_.workloads.push_back(workload);
        journal_.workloads.back().cgroupId = cgroupId(workload.cgroup);
    }
}

void Admitter::takeCpus(const std::vector<Admission>& admissions) {
    for (const Admission& admission : admissions) {
        if (admission.way == Way::New && !admission.workload.home.empty()) {
            makeChildCgroup(admission.workload.cgroup);
            workloadOf(admission).cgroupId = cgroupId(admission.workload.cgroup);
        }
    }
    handOver(admissions);
}

/// Falls back to the guard for those whose partition the kernel refuses.
void Admitter::handOver(const std::vector<Admission>& admissions) {
    partitions_.apply();
    const CpuSet online = Machine::read().online;
    for (const Holder& holder : journal_.holders) {
        const std::string flaw = online.includes(holder.cpus) ? flawOf(holder) : "";
        for (const Admission& admission : admissions) {
            if (!flaw.empty() && admission.way != Way::Pinned &&
                workloadOf(admission).holder() == holder.cgroup) {
                spdlog::info("The guard is to hold {} for {}: {}", holder.cpus.label(),
                             holder.cgroup, flaw);
                workloadOf(admission).guardOnly = true;
            }
        }
    }
    if (partitions_.areOutOfDate()) {
        partitions_.apply();
    }
}

void Admitter::place(const Admission& admission, const std::map<Pid, CpuSet>& pinning) const {
    const Workload& workload = admission.workload;
    std::vector<Pid> tids = tidsOf(admission);
    if (admission.way != Way::Pinned) {
        tids.clear();
        for (const auto& [tid, innermost] : admittedThreads(journal_)) {
            if (innermost->cgroup == workload.cgroup) {
                tids.push_back(tid);
            }
        }
    }
    for (const Pid tid : tids) {
        const auto pinned = pinning.find(tid);
        if (!journal_.setAffinity(tid, pinned != pinning.end() ? pinned->second : workload.cpus) &&
            errno == EINVAL &&
            !TaskStat::read({tid, tid}).value_or(TaskStat{}).hasFixedAffinity()) {
            throw Error(ErrorKind::Conflict,
                        "The cpuset of {} leaves out {}, and no partition can reach it here. "
                        "Add those CPUs to its AllowedCPUs= or cpuset.cpus.",
                        workload.subject.label(), workload.cpus.label());
        }
    }
}

void Admitter::settle() {
    // They then stay on their CPUs. A real-time spinner could starve the only other one.
    if (areOnlyReleased(journal_)) {
        (void)attempt([this] { partitions_.apply(); });
    }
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

bool Admitter::endSpent() {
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
    return contains(journal_.workloads, Stage::Ending, &Workload::stage);
}

void Admitter::reviewBalancing() {
    for (Workload& workload : journal_.workloads) {
        if (workload.stage != Stage::InForce || workload.balancing == Balancing::Needed) {
            continue;
        }
        if (const Balancing now = balancingOf(workload);
            std::exchange(workload.balancing, now) != now) {
            journal_.tryCommit();
        }
    }
}

void Admitter::keepInPlace(bool all) const {
    if (journal_.workloads.empty() ||
        (!all && !contains(journal_.holders, Holder::By::Guard, &Holder::by))) {
        return;
    }
    for (const Workload& workload : journal_.workloads) {
        (void)attempt([&] { // It may just have ended.
            inheritCpuset(workload.holder());
            inheritCpuset(workload.cgroup);
        });
    }
    const CpuSet reserved = cpusOf(journal_.protections);
    // systemd gives what it starts its own mask, which tuned narrows.
    const CpuSet shared = Machine::read().shared(reserved);
    const CpuSet usual = shared & kernel().affinityOf(1).value_or(shared);
    for (const auto& [tid, workload] : admittedThreads(journal_)) {
        const CpuSet mask = kernel().affinityOf(tid).value_or(CpuSet{});
        if (workload->cpus.includes(mask)) {
            continue;
        }
        // One that has picked some of the other CPUs for itself disturbs nobody.
        if (mask.intersects(workload->cpus)) {
            journal_.setAffinity(tid, mask & workload->cpus);
        } else if (mask.includes(usual) || mask.intersects(reserved) ||
                   journal_.affinities.disturbed) {
            journal_.setAffinity(tid, workload->cpus);
        }
    }
}

} // namespace coreshield
