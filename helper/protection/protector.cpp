#include "helper/protection/protector.h"

#include "common/kernel/affinity.h"
#include "helper/protection/read_back.h"

#include <spdlog/spdlog.h>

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

Protector::Protector(Path journalFile, std::unique_ptr<CgroupManager> cgroups)
    : journal_(std::move(journalFile)), cgroups_(std::move(cgroups)) {}

void Protector::protect(const Caller& caller, const ProtectRequest& request,
                        const Permission& granted) {
    const ProtectPlan plan = planProtect(journal_.protections, caller, request);
    requireUnchanged(granted, plan.permission);
    if (plan.existing) {
        Protection& existing = journal_.protections[*plan.existing];
        if (!existing.persistent && !request.leased) {
            existing.persistent = true;
            existing.owner = caller.uid;
            existing.byRule = request.byRule;
        }
        addLease(existing, caller);
        if (isRevision(existing, request) && existing.options != request.options) {
            journal_.expectDisturbance();
            const auto old = std::exchange(existing.options, request.options);
            if (has(old, ProtectOption::Pinned) != has(existing.options, ProtectOption::Pinned)) {
                CgroupManager::revivePartition(existing);
            }
            upkeep_.quiet();
        }
        journal_.conclude();
        return;
    }

    auto residents = journal_.captureMasks();
    journal_.affinities.disturbed = true;
    Protection& protection =
        journal_.protections.emplace_back(Protection{.cpus = request.cpus,
                                                     .cgroup = Partition::cgroupFor(request.cpus),
                                                     .owner = caller.uid,
                                                     .persistent = !request.leased,
                                                     .options = request.options,
                                                     .byRule = request.byRule});
    addLease(protection, caller);
    try {
        makePartition(protection);
        upkeep_.quiet();
        protection.established = true;
        journal_.settleMasks();
    } catch (const std::exception&) {
        protection.established = false;
        (void)attempt(
            [this] { releaseWhere([](const Protection& each) { return !each.established; }); });
        throw;
    }
    std::erase_if(residents,
                  [&](const TaskMask& task) { return !request.cpus.includes(task.mask); });
    upkeep_.news().evicted = evictedAmong(describeStrays(residents), request.cpus);
    spdlog::info("Protected {} for user {}", request.cpus.label(), caller.uid);
}

void Protector::makePartition(Protection& protection) {
    if (cgroups_->needsController()) {
        journal_.record(journal_.sharedChanges, {.kind = Change::Kind::Controller});
        writeValue(rootControllers(), "+cpuset");
    }
    journal_.record(protection.changes,
                    {.kind = Change::Kind::Partition, .target = protection.cgroup});
    cgroups_->makePartition(protection);
    requireValidPartition(protection);
}

void Protector::admit(const Caller& caller, const AdmitRequest& request,
                      const Permission& granted) {
    const AdmitPlan plan = planAdmit(journal_, caller, request);
    requireUnchanged(granted, plan.permission);
    Protection& protection = journal_.protections[plan.protection];
    addLease(protection, caller);
    journal_.captureMasks();
    const auto outcome = attempt([&] { admissions_.admit(protection, plan); });
    admissions_.tidy();
    journal_.conclude();
    outcome.value();
    spdlog::info("Admitted {} to {} for user {}", plan.label, request.cpus.label(), caller.uid);
}

void Protector::admitVm(const Caller& caller, const CpuSet& cpus, Pid pid,
                        const Permission& granted) {
    const VmPlan whole = planAdmitVm(journal_, caller, cpus, pid);
    requireUnchanged(granted, whole.permission);
    journal_.captureMasks();
    std::vector<std::pair<AdmitPlan, CpuSet>> done; // With the mask that each had.
    const auto outcome = attempt([&] {
        for (const AdmitRequest& thread : whole.threads) {
            const AdmitPlan plan = planAdmit(journal_, caller, thread);
            if (plan.change.pid != pid) {
                throw noSuchProcess(thread.id);
            }
            const CpuSet before = affinityOf(thread.id).value_or(CpuSet{});
            addLease(journal_.protections[plan.protection], caller);
            admissions_.admit(journal_.protections[plan.protection], plan);
            done.emplace_back(plan, before);
        }
    });
    for (const auto& [plan, before] : outcome.error() != nullptr ? done : decltype(done){}) {
        const auto& changes = journal_.protections[plan.protection].changes;
        const auto change =
            std::ranges::find(changes, cgroupOf(plan.change.tid).value_or(""), &Change::target);
        if (plan.alreadyInside) {
            setAffinity(plan.change.tid, before);
        } else if (change != changes.end()) {
            (void)attempt([&] { admissions_.undo(*change); });
        }
    }
    admissions_.tidy();
    journal_.conclude();
    outcome.value();
    spdlog::info("Admitted the vCPUs of process {} to {} for user {}", pid, cpus.label(),
                 caller.uid);
}

CpuSet Protector::release(const Caller& caller, const CpuSet& cpus, const Permission& granted) {
    const ReleasePlan plan = planRelease(journal_.protections, caller, cpus);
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
    journal_.tryCommit();
    releaseWhere([](const Protection& each) {
        return !each.established || (!each.persistent && each.leases.empty());
    });
}

void Protector::releaseAll() {
    releaseWhere([](const Protection&) { return true; });
}

void Protector::releaseWhere(const std::function<bool(const Protection&)>& chosen) {
    Protections& all = journal_.protections;
    if (std::ranges::none_of(all, chosen) && !journal_.owesUndo()) {
        return;
    }
    journal_.expectDisturbance();
    std::optional<Error> failure; // What fails stays in the journal; the rest still goes.
    const auto step = [&](const auto& action) {
        const auto outcome = attempt(action);
        failure = outcome.error() != nullptr ? *outcome.error() : failure;
        return outcome.error() == nullptr;
    };
    step([this] { admissions_.reclaim(); });
    for (auto each = all.begin(); each != all.end();) {
        const auto release = [&] {
            each->established = false;
            undoAll(each->changes);
            spdlog::info("Released {}", each->cpus.label());
        };
        each = chosen(*each) && step(release) ? all.erase(each) : std::next(each);
    }
    step([this] { admissions_.tidy(); });
    step([this] { upkeep_.quiet(); });
    if (all.empty()) {
        step([this] { undoAll(journal_.sharedChanges); });
    }
    journal_.settleMasks();
    if (failure) {
        throw Error(*failure);
    }
    if (const auto left = upkeep_.health().troubles; all.empty() && !left.empty()) {
        throw Error(ErrorKind::Failed, "The cores are released, but " + left.front().text);
    }
}

void Protector::undoAll(std::vector<Change>& changes) {
    for (; !changes.empty(); changes.pop_back()) { // Each step can be repeated.
        journal_.tryCommit();
        undo(changes.back());
    }
}

void Protector::undo(const Change& change) {
    if (change.kind == Change::Kind::Partition) {
        cgroups_->removePartition(change.target);
    } else if (change.kind != Change::Kind::Controller) {
        admissions_.undo(change);
    } else if (!isCpusetUsedByOthers()) {
        writeValue(rootControllers(), "-cpuset");
    }
}

} // namespace coreshield
