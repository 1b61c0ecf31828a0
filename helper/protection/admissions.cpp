#include "helper/protection/admissions.h"

#include "common/affinity.h"
#include "common/clock.h"
#include "helper/protection/cgroup_moves.h"

#include <fmt/core.h>

namespace coreshield {
namespace {

using Kind = Change::Kind;

/// On a re-exec, systemd moves here all that the root cgroup lists, which includes every process in
/// a threaded cgroup below it.
constexpr const char* initScope = "/init.scope";

/// A scope cannot be threaded, so a threaded partition has plain cgroups.
std::string leafFor(const Protection& protection, Pid id) {
    return fmt::format("{}/coreshield-{}-{}{}", protection.cgroup, id, monotonicNs(),
                       takesSingleThreads(protection.cgroup) ? "" : ".scope");
}

std::string outsideFor(const char* purpose, Pid pid) {
    return fmt::format("{}{}-{}-{}", outsidePrefix, purpose, pid, monotonicNs());
}

Pid subjectOf(const Change& change) {
    return change.tid != 0 ? change.tid : change.pid;
}

bool isTakenByInit(const Change& change) {
    return change.pid != 0 && cgroupOf(subjectOf(change)) == initScope &&
           isAlive(subjectOf(change), change.startTicks) && takesSingleThreads(change.target);
}

bool descendsFrom(Pid pid, Pid ancestor) {
    while (pid > 1 && pid != ancestor) {
        pid = TaskStat::read({pid, pid}).value_or(TaskStat{}).parent;
    }
    return pid == ancestor;
}

bool isSpent(const Change& change) {
    return change.admits() && !isLiveAdmission(change) && !isTakenByInit(change);
}

void setMasks(const Change& change) {
    for (const ThreadId thread :
         change.tid != 0 ? std::vector{ThreadId{change.pid, change.tid}} : threadsOf(change.pid)) {
        if (affinityOf(thread.tid) != change.cpus) {
            setAffinity(thread.tid, change.cpus);
        }
    }
}

} // namespace

void Admissions::admit(Protection& protection, const AdmitPlan& plan) {
    if (!plan.alreadyInside) {
        moveIn(protection, plan);
    }
    setMasks(plan.change);
}

void Admissions::moveIn(Protection& protection, const AdmitPlan& plan) {
    Change change = plan.change;
    const Pid id = subjectOf(change);
    if (change.kind == Kind::Thread) {
        journal_.expectDisturbance();
        allowThreads(protection);
    }
    change.target = leafFor(protection, id);
    journal_.record(protection.changes, change);
    try {
        if (!takesSingleThreads(protection.cgroup)) {
            cgroups_.makeLeaf(change.target, {change.pid});
        } else if (makeCgroup(change.target, Holds::Threads); change.kind == Kind::Thread) {
            split(plan);
            moveThread(change.tid, change.target);
        } else {
            moveProcess(change.pid, change.target);
        }
        if (!isAlive(id, change.startTicks)) {
            change.before
                .clear(); // If a stranger has its ID now, that was not the stranger's home.
            throw Error(ErrorKind::Conflict,
                        fmt::format("{} ended while it was being admitted.", plan.label));
        }
        if (cgroupOf(id) != change.target) {
            throw Error(ErrorKind::Failed,
                        fmt::format("{} could not be moved. See the system journal.", plan.label));
        }
    } catch (const std::exception&) {
        undo(change);
        protection.changes.pop_back();
        throw;
    }
}

void Admissions::allowThreads(Protection& protection) {
    if (takesSingleThreads(protection.cgroup)) {
        return;
    }
    whileEmpty(protection, [&] {
        try {
            makeThreaded(protection.cgroup);
        } catch (const Error& error) {
            throw cannotAdmitThread(error.what());
        }
    });
}

void Admissions::split(const AdmitPlan& plan) {
    const Pid pid = plan.change.pid;
    if (usesCgroupV1() || splitOf(pid) != nullptr) {
        return;
    }
    const Change change{.kind = Kind::Split,
                        .target = outsideFor("split", pid),
                        .before = plan.change.before,
                        .uid = plan.change.uid,
                        .pid = pid,
                        .startTicks = TaskStat::read({pid, pid}).value_or(TaskStat{}).startTicks};
    journal_.record(journal_.splits, change);
    makeCgroup(change.target, Holds::Threads);
    moveProcess(pid, change.target);
}

void Admissions::undo(const Change& change) {
    if (!threadsIn(change.target).empty()) {
        journal_.expectDisturbance();
    }
    const Change* split = change.kind == Kind::Thread ? splitOf(change.pid) : nullptr;
    // The process may have other threads admitted elsewhere, so these go back singly.
    if (split != nullptr || (change.kind == Kind::Thread && usesCgroupV1())) {
        for (const Pid tid : threadsIn(change.target)) {
            if (TaskOwner::read(tid).value_or(TaskOwner{}).pid == change.pid) {
                (void)attempt(
                    [&] { moveThread(tid, split != nullptr ? split->target : change.before); });
            }
        }
    }
    cgroups_.evacuate(change.target, change.before, change.uid);
    cgroups_.removeLeaf(change.target);
}

bool Admissions::tidy() {
    bool found = false;
    const auto undoWhere = [&](std::vector<Change>& changes, const auto& chosen) {
        for (auto each = changes.begin(); each != changes.end();) {
            if (chosen(*each)) {
                undo(*each);
                each = changes.erase(each);
                found = true;
            } else {
                ++each;
            }
        }
    };
    for (Protection& protection : journal_.protections) {
        undoWhere(protection.changes, isSpent);
    }
    undoWhere(journal_.splits, [this](const Change& split) { return !isNeeded(split); });
    return found;
}

bool Admissions::isNeeded(const Change& split) const {
    return std::ranges::any_of(allChanges(), [&](const Change& change) {
        return change.kind == Kind::Thread && change.pid == split.pid && !isSpent(change);
    });
}

void Admissions::whileEmpty(Protection& protection, const std::function<void()>& step) {
    std::map<Pid, CpuSet> masks;
    for (const Pid tid : threadsIn(protection.cgroup)) {
        masks[tid] = affinityOf(tid).value_or(CpuSet{});
    }
    // Each workload waits in a cgroup of its own, so that its children born meanwhile stay with it.
    std::vector<Change> parked;
    Result<> outcome = attempt([&] {
        const Holds holds =
            takesSingleThreads(protection.cgroup) ? Holds::Threads : Holds::Processes;
        for (Change change : std::vector(protection.changes)) {
            if (isLiveAdmission(change)) {
                const auto leaf = std::exchange(change.target, outsideFor("parked", change.pid));
                journal_.record(protection.changes, change);
                makeCgroup(change.target, holds);
                parked.push_back(change);
                moveAll(leaf, change.target);
            }
        }
        step();
    });
    for (const Change& change : parked) {
        if (auto back = attempt([&] { putBack(protection, change); }); back.error() != nullptr) {
            undo(change);
            outcome = outcome.error() != nullptr ? outcome : back;
        }
    }
    for (const Pid tid : threadsIn(protection.cgroup)) {
        if (masks.contains(tid) && protection.cpus.includes(masks[tid])) {
            setAffinity(tid, masks[tid]);
        }
    }
    tidy();
    outcome.value();
}

void Admissions::putBack(Protection& protection, const Change& parked) {
    const auto pids = processesIn(parked.target);
    if (pids.empty()) {
        return;
    }
    if (parked.kind == Kind::Thread && !takesSingleThreads(protection.cgroup)) {
        makeThreaded(protection.cgroup);
    }
    Change change = parked;
    change.target = leafFor(protection, subjectOf(change));
    journal_.record(protection.changes, change);
    if (takesSingleThreads(protection.cgroup)) {
        makeCgroup(change.target, Holds::Threads);
    } else {
        cgroups_.makeLeaf(change.target, pids);
    }
    moveAll(parked.target, change.target);
}

bool Admissions::reclaim() {
    std::vector<Change> taken;
    std::ranges::copy_if(allChanges(), std::back_inserter(taken), isTakenByInit);
    // The youngest go first, since one may descend from another. Threads follow their process.
    std::ranges::stable_sort(taken, std::greater{}, [](const Change& change) {
        return std::pair(change.kind != Kind::Thread, change.startTicks);
    });
    for (const Change& change : taken) {
        journal_.expectDisturbance();
        if (change.kind == Kind::Thread) {
            moveThread(change.tid, change.target);
        } else {
            for (const Pid pid : processesIn(initScope)) {
                if (descendsFrom(pid, change.pid)) {
                    moveProcess(pid, change.target);
                }
            }
        }
        if (change.admits()) {
            setMasks(change);
        }
    }
    return !taken.empty();
}

const Change* Admissions::splitOf(Pid pid) const {
    const auto found = std::ranges::find_if(journal_.splits, [pid](const Change& split) {
        return split.pid == pid && isAlive(pid, split.startTicks);
    });
    return found != journal_.splits.end() ? &*found : nullptr;
}

std::vector<Change> Admissions::allChanges() const {
    std::vector<Change> all = journal_.splits;
    for (const Protection& protection : journal_.protections) {
        std::ranges::copy(protection.changes, std::back_inserter(all));
    }
    return all;
}

} // namespace coreshield
