#include "helper/protection/admissions.h"

#include "common/clock.h"
#include "common/kernel/affinity.h"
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

/// A threaded cgroup is for some threads only, as libvirt has one for each vCPU.
std::string domainOf(Path cgroup) {
    while (readValue(cgroupFolder(cgroup.native()) / "cgroup.type") == "threaded" &&
           cgroup != "/") {
        cgroup = cgroup.parent_path();
    }
    return cgroup;
}

Pid subjectOf(const Change& change) {
    return change.tid != 0 ? change.tid : change.pid;
}

bool descendsFrom(Pid pid, Pid ancestor) {
    while (pid > 1 && pid != ancestor) {
        pid = TaskStat::read({pid, pid}).value_or(TaskStat{}).parent;
    }
    return pid == ancestor;
}

bool isParked(const Change& change) {
    return change.target.starts_with(outsidePrefix) && isLiveAdmission(change);
}

Pid processOf(Pid tid) {
    return TaskOwner::read(tid).value_or(TaskOwner{}).pid;
}

/// A thread keeps the mask that it `had`, if that lay within what it was given.
void giveBack(Pid tid, const CpuSet& had, const CpuSet& given) {
    setAffinity(tid, !had.empty() && given.includes(had) ? had : given);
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
    reclaim(); // It notes who is where.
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
                        .before = domainOf(plan.change.before),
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
            if (processOf(tid) == change.pid) {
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
        undoWhere(protection.changes, [this](const Change& change) { return isSpent(change); });
    }
    undoWhere(journal_.splits, [this](const Change& split) { return !isNeeded(split); });
    return found;
}

bool Admissions::isSpent(const Change& change) const {
    return change.admits() && !isLiveAdmission(change) && takenFrom(change).empty();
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
    const auto outcome = attempt([&] {
        for (Change change : std::vector(protection.changes)) {
            if (isLiveAdmission(change) && !isParked(change)) {
                const auto leaf = std::exchange(change.target, outsideFor("parked", change.pid));
                journal_.record(protection.changes, change);
                makeCgroup(change.target,
                           takesSingleThreads(leaf) ? Holds::Threads : Holds::Processes);
                moveAll(leaf, change.target);
            }
        }
        step();
    });
    unpark(protection, masks);
    outcome.value();
}

void Admissions::unpark(Protection& protection, const std::map<Pid, CpuSet>& masks) {
    std::vector<Change> parked;
    std::ranges::copy_if(protection.changes, std::back_inserter(parked), isParked);
    // Threads go first, while the partition is empty and can still become threaded.
    std::ranges::stable_partition(parked,
                                  [](const Change& each) { return each.kind == Kind::Thread; });
    std::optional<Error> failure;
    for (const Change& change : parked) {
        journal_.expectDisturbance();
        if (const auto back = attempt([&] { putBack(protection, change, masks); });
            back.error() != nullptr) {
            undo(change);
            failure = Error(ErrorKind::Failed,
                            fmt::format("A workload has lost {}, and must be admitted again. {}",
                                        protection.cpus.label(), back.error()->what()));
        }
    }
    if (!parked.empty()) {
        reclaim();
        tidy();
    }
    if (failure) {
        throw Error(*failure);
    }
}

void Admissions::putBack(Protection& protection, const Change& parked,
                         const std::map<Pid, CpuSet>& masks) {
    if (parked.kind == Kind::Thread && !takesSingleThreads(protection.cgroup)) {
        makeThreaded(protection.cgroup);
    }
    const auto pids = processesIn(parked.target);
    if (pids.empty()) {
        return;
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
    for (const Pid tid : threadsIn(change.target)) { // Version 1 of the journal has no masks.
        giveBack(tid, masks.contains(tid) ? masks.at(tid) : CpuSet{},
                 change.cpus.empty() ? protection.cpus : change.cpus);
    }
}

std::vector<Pid> Admissions::takenFrom(const Change& change) const {
    if (change.pid == 0 || usesCgroupV1() || !takesSingleThreads(change.target)) {
        return {};
    }
    std::vector<Pid> taken = threadsIn(initScope);
    std::erase_if(taken, [&](Pid tid) {
        if (const auto member = members_.find(tid); member != members_.end()) {
            return member->second.cgroup != change.target;
        }
        const bool related = change.kind == Kind::Thread ? tid == change.tid
                                                         : descendsFrom(processOf(tid), change.pid);
        return !related || !isAlive(subjectOf(change), change.startTicks);
    });
    return taken;
}

bool Admissions::reclaim() {
    auto changes = allChanges();
    // The youngest go first, since one may descend from another. Threads follow their process.
    std::ranges::stable_sort(changes, std::greater{}, [](const Change& change) {
        return std::pair(change.kind != Kind::Thread, change.startTicks);
    });
    std::vector<std::vector<Pid>> taken(changes.size());
    std::ranges::transform(changes, taken.begin(),
                           [this](const Change& each) { return takenFrom(each); });
    bool found = false;
    for (std::size_t index = 0; index < changes.size(); ++index) {
        const Change& change = changes[index];
        for (const Pid tid : taken[index]) {
            found = true;
            journal_.expectDisturbance();
            if (cgroupOf(tid) == initScope) {
                moveProcess(tid, change.target);
            } else if (change.kind == Kind::Thread) {
                moveThread(tid, change.target);
            }
            if (change.admits() && cgroupOf(tid) == change.target) {
                giveBack(tid, members_[tid].mask, change.cpus);
            }
        }
    }
    std::map<Pid, Member> members;
    for (const Change& change : changes) {
        const bool threaded = change.pid != 0 && takesSingleThreads(change.target);
        for (const Pid tid : threaded ? threadsIn(change.target) : std::vector<Pid>{}) {
            members[tid] = {change.target, affinityOf(tid).value_or(CpuSet{})};
        }
    }
    for (const Pid tid : members_.empty() ? std::vector<Pid>{} : threadsIn(initScope)) {
        members.insert(members_.extract(tid)); // It was taken just now.
    }
    members_ = std::move(members);
    return found;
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
