#include "helper/protection/protector.h"

#include "common/affinity.h"
#include "common/clock.h"
#include "common/machine.h"
#include "common/partition.h"
#include "helper/protection/read_back.h"
#include "helper/protection/task_masks.h"

#include <spdlog/spdlog.h>
#include <thread>

namespace coreshield {
namespace {

void requireUnchanged(const Permission& granted, const Permission& needed) {
    if (granted != needed) {
        throw Error(ErrorKind::Conflict,
                    "What was asked for changed while it was being authorized, "
                    "so nothing was done. Try again.");
    }
}

void addLease(Protection& protection, const Caller& caller) {
    if (!protection.persistent && std::ranges::count(protection.leases, caller.busName) == 0) {
        protection.leases.push_back(caller.busName);
    }
}

Path rootControllers() {
    return cgroupFolder("/") / "cgroup.subtree_control";
}

} // namespace

Protector::Protector(Path journalFile) : file_(std::move(journalFile)) {
    try {
        journal_ = Journal::load(file_);
    } catch (const Error& error) {
        unusable_ = Error(ErrorKind::Failed,
                          fmt::format("Protection cannot be changed: {} Reboot, or install the "
                                      "release that wrote it.",
                                      error.what()));
    }
}

void Protector::requireUsable() const {
    if (unusable_) {
        throw Error(*unusable_);
    }
}

void Protector::protect(const Caller& caller, const ProtectRequest& request,
                        const Permission& granted) {
    const ProtectPlan plan = planProtect(protections(), caller, request);
    requireUnchanged(granted, plan.permission);
    if (plan.existing) {
        Protection& existing = journal_.protections[*plan.existing];
        if (!existing.persistent && !request.leased) {
            existing.persistent = true;
            existing.owner = caller.uid;
        }
        addLease(existing, caller);
        save();
        return;
    }

    const auto before = captureMasks();
    journal_.affinities.disturbed = true;
    Protection& protection =
        journal_.protections.emplace_back(Protection{.cpus = request.cpus,
                                                     .cgroup = Partition::cgroupFor(request.cpus),
                                                     .owner = caller.uid,
                                                     .persistent = !request.leased});
    addLease(protection, caller);
    try {
        makePartition(protection, plan.partitionType);
        protection.established = true;
        settleMasks();
    } catch (const std::exception&) {
        protection.established = false;
        releaseWhere([](const Protection& each) { return !each.established; });
        throw;
    }
    evicted_ = evictedResidents(before, request.cpus);
    spdlog::info("Protected {} for user {}", request.cpus.label(), caller.uid);
}

void Protector::makePartition(Protection& protection, const std::string& type) {
    if (cgroups_->needsController()) {
        record(journal_.sharedChanges, {.kind = Change::Kind::Controller});
        writeValue(rootControllers(), "+cpuset");
    }
    record(protection.changes, {.kind = Change::Kind::Partition, .target = protection.cgroup});
    cgroups_->makePartitionCgroup(protection.cgroup);
    // The type goes first. In the other order, 6.12 refuses isolcpus CPUs, and lets a sibling
    // cgroup break the partition later.
    writeValue(cgroupFolder(protection.cgroup) / "cpuset.cpus.partition", type);
    cgroups_->setCpus(protection.cgroup, protection.cpus);
    requireValidPartition(protection);
}

void Protector::admit(const Caller& caller, const AdmitRequest& request,
                      const Permission& granted) {
    const AdmitPlan plan = planAdmit(protections(), caller, request);
    requireUnchanged(granted, plan.permission);
    Protection& protection = journal_.protections[plan.protection];
    addLease(protection, caller);
    std::erase_if(protection.changes, [](const Change& change) {
        return change.kind == Change::Kind::Admission && !isLiveAdmission(change);
    });
    captureMasks();
    save();
    if (!plan.alreadyInside) {
        moveIn(protection, request.pid, plan);
    }
    for (const ThreadId thread : threadsOf(request.pid)) {
        if (affinityOf(thread.tid) != request.cpus) {
            setAffinity(thread.tid, request.cpus);
        }
    }
    spdlog::info("Admitted process {} to {} for user {}", request.pid, request.cpus.label(),
                 caller.uid);
}

void Protector::moveIn(Protection& protection, Pid pid, const AdmitPlan& plan) {
    Change change{
        .kind = Change::Kind::Admission,
        .target = fmt::format("{}/coreshield-{}-{}.scope", protection.cgroup, pid, monotonicNs()),
        .before = plan.home,
        .uid = plan.uid};
    record(protection.changes, change);
    try {
        cgroups_->makeLeaf(change.target, pid);
        const auto stat = TaskStat::read({pid, pid});
        if (!stat || stat->startTicks != plan.startTicks) {
            // If a stranger has its PID now, that was not the stranger's home.
            change.before.clear();
            throw Error(ErrorKind::Conflict,
                        fmt::format("Process {} ended while it was being admitted.", pid));
        }
        if (cgroupOf(pid) != change.target) {
            throw Error(ErrorKind::Failed,
                        fmt::format("Process {} could not be moved. See the system journal.", pid));
        }
    } catch (const std::exception&) {
        undo(change);
        protection.changes.pop_back();
        journal_.affinities.disturbed = true;
        settleMasks();
        throw;
    }
}

CpuSet Protector::release(const Caller& caller, const CpuSet& cpus, const Permission& granted) {
    const ReleasePlan plan = planRelease(protections(), caller, cpus);
    if (!plan.cpus.empty()) { // Otherwise someone else was quicker.
        requireUnchanged(granted, plan.permission);
    }
    releaseWhere([&](const Protection& each) { return plan.cpus.includes(each.cpus); });
    return plan.cpus;
}

void Protector::endLeases(const std::function<bool(const std::string&)>& hasEnded) {
    for (Protection& protection : journal_.protections) {
        std::erase_if(protection.leases, hasEnded);
    }
    releaseWhere([](const Protection& each) {
        return !each.established || (!each.persistent && each.leases.empty());
    });
    save();
}

void Protector::endLeasesOf(const std::string& busName) {
    endLeases([&](const std::string& holder) { return holder == busName; });
}

void Protector::releaseAll() {
    releaseWhere([](const Protection&) { return true; });
}

void Protector::releaseWhere(const std::function<bool(const Protection&)>& chosen) {
    Protections& all = journal_.protections;
    if (std::ranges::none_of(all, chosen) && !journal_.affinities.disturbed) {
        return;
    }
    captureMasks();
    journal_.affinities.disturbed = true;
    std::exception_ptr failure;
    for (auto each = all.begin(); each != all.end();) {
        try {
            if (!chosen(*each)) {
                ++each;
                continue;
            }
            each->established = false;
            undoAll(each->changes);
            spdlog::info("Released {}", each->cpus.label());
            each = all.erase(each);
        } catch (const std::exception&) { // It stays in the journal; the others still go.
            failure = std::current_exception();
            ++each;
        }
    }
    if (all.empty()) {
        undoAll(journal_.sharedChanges);
    }
    settleMasks();
    if (failure) {
        std::rethrow_exception(failure);
    }
}

void Protector::undoAll(std::vector<Change>& changes) {
    for (; !changes.empty(); changes.pop_back()) {
        // A full disk must not stand in the way of an undo. Each step can be repeated.
        try {
            save();
        } catch (const std::exception& exception) {
            spdlog::warn("{}", exception.what());
        }
        undo(changes.back());
    }
}

void Protector::undo(const Change& change) {
    switch (change.kind) {
    case Change::Kind::Admission:
        evacuate(change.target, change.before, change.uid);
        break;
    case Change::Kind::Partition:
        evacuate(change.target, {}, std::nullopt); // Stopping a slice kills what is left in it.
        // Removing the cgroup would hand the CPUs back too, but at some later moment, and so reset
        // the masks again after they were restored.
        if (!Partition::read(change.target).type.empty()) {
            writeValue(cgroupFolder(change.target) / "cpuset.cpus.partition", "member");
        }
        cgroups_->removePartitionCgroup(change.target);
        break;
    case Change::Kind::Controller:
        if (!isCpusetUsedByOthers()) {
            writeValue(rootControllers(), "-cpuset");
        }
        break;
    }
}

/// Empties `cgroup` into `home`, or failing that into a shelter of `uid` or of each one's owner.
void Protector::evacuate(const std::string& cgroup, const std::string& home,
                         std::optional<Uid> uid) {
    std::string lastFailure = "They keep starting new ones.";
    for (int round = 0; round < 100; ++round) { // They may fork meanwhile.
        const auto pids = processesIn(cgroup);
        if (pids.empty()) {
            return;
        }
        std::map<Uid, std::vector<Pid>> homeless;
        for (const Pid pid : pids) {
            if (home.empty() || attempt([&] { moveProcess(pid, home); }).error() != nullptr) {
                homeless[uid.value_or(TaskOwner::read(pid).value_or(TaskOwner{}).uid)].push_back(
                    pid);
            }
        }
        for (const auto& [owner, group] : homeless) {
            try {
                cgroups_->shelter(group, owner);
            } catch (const Error& error) { // As when they have all just ended.
                lastFailure = error.what();
            }
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(round));
    }
    throw Error(ErrorKind::Failed,
                fmt::format("Some processes could not be moved out of {}, so it was kept. {} End "
                            "them, and release again.",
                            cgroup, lastFailure));
}

std::vector<TaskMask> Protector::captureMasks() {
    auto tasks = readTaskMasks();
    journal_.affinities.capture(tasks, Machine::read(), cpusOf(protections()));
    return tasks;
}

void Protector::settleMasks() {
    restoreMasks(journal_.affinities, cpusOf(protections()));
    if (protections().empty()) {
        journal_.affinities = {};
    }
    save();
}

void Protector::record(std::vector<Change>& changes, Change change) {
    changes.push_back(std::move(change));
    try {
        save();
    } catch (const std::exception&) {
        changes.pop_back();
        throw;
    }
}

} // namespace coreshield
