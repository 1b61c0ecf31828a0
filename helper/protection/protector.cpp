#include "helper/protection/protector.h"

#include "base/rows.h"
#include "helper/protection/read_back.h"
#include "helper/protection/task_masks.h"
#include "helper/protection/upgrade.h"

#include <spdlog/spdlog.h>

namespace coreshield {
namespace {

constexpr std::uint64_t trialNs = 10'000'000'000;

/// Others may have changed things meanwhile. That matters only if it takes more rights.
void requireUnchanged(const Caller& caller, const Permission& granted, const Permission& needed) {
    const bool needsAny = needed.action == action::admitAny || needed.action == action::releaseAny;
    const bool isCovered =
        granted.action == needed.action && granted.details.at("cpus") == needed.details.at("cpus");
    if (caller.uid != 0 && needsAny && !isCovered) {
        throw Error(ErrorKind::TryAgain,
                    "What was asked for changed while it was being authorized, "
                    "so nothing was done. Try again.");
    }
}

void addLease(Protection& protection, Pid pid) {
    const auto process = protection.persistent ? std::nullopt : Pidfd::open(pid);
    if (process && !contains(protection.leases, process->id())) {
        protection.leases.push_back(process->id());
    }
}

void join(Protection& existing, const Caller& caller, const ProtectRequest& request) {
    if (isRevision(existing, request)) {
        existing.options = request.options;
    }
    existing.cpus = existing.cpus | request.cpus;
    if (!existing.persistent && !request.leased) {
        existing.persistent = true;
        existing.owner = caller.uid;
        existing.byRule = request.byRule;
    }
    existing.onDemand = existing.onDemand || request.onDemand;
    addLease(existing, caller.pid);
}

void throwIf(const std::optional<Error>& failure) {
    if (failure) {
        throw Error(*failure);
    }
}

} // namespace

Protector::Protector(Path journalFile, std::unique_ptr<Slices> slices)
    : journal_(std::move(journalFile)), slices_(std::move(slices)) {}

void Protector::adopt(const std::function<Pid(const std::string&)>& pidOf) {
    const auto endUnfinished = [](auto& all) {
        for (auto& each : all) {
            each.stage = each.stage == Stage::InForce ? each.stage : Stage::Ending;
        }
    };
    endUnfinished(journal_.protections);
    endUnfinished(journal_.workloads);
    upgrade(pidOf);
    if (journal_.isActive() || journal_.owesUndo()) {
        throwIf(converge());
        reconcile(Depth::Thorough);
    }
}

void Protector::upgrade(const std::function<Pid(const std::string&)>& pidOf) {
    for (const Upgrade::Lease& lease : std::exchange(journal_.upgrade.leases, {})) {
        for (Protection& protection : journal_.protections) {
            addLease(protection, protection.slice == lease.slice ? pidOf(lease.busName) : 0);
        }
    }
    if (journal_.upgrade.moved.empty()) {
        return;
    }
    journal_.affinities.disturbed = true; // The ledger is not to take workloads for bystanders.
    std::map<Pid, CpuSet> masks;
    for (const Upgrade::Moved& moved : journal_.upgrade.moved) {
        for (const Pid tid : threadsIn(moved.target)) {
            masks[tid] = kernel().affinityOf(tid).value_or(CpuSet{});
        }
    }
    const auto requests = sendBack(journal_.upgrade.moved, *slices_);
    journal_.upgrade = {};
    for (const AdmitRequest& request : requests) {
        if (const auto failure = failureOf(attempt([&] { admit({}, request, {}); }))) {
            reconciler_.news().tell("restart",
                                    fmt::format("After the upgrade, {} must be admitted again. {}",
                                                request.subject.label(), failure->what()));
        }
    }
    for (const auto& [tid, workload] : admittedThreads(journal_)) {
        if (!masks[tid].empty() && workload->cpus.includes(masks[tid])) {
            kernel().setAffinity(tid, masks[tid]);
        }
    }
}

void Protector::takeIn(const GuardReport& guardReport) {
    partitions_.setHasGuard(guardReport.hasGuard);
    if (journal_.protections.empty()) {
        return;
    }
    if (guardReport.hasSeenRequest) {
        reconciler_.hastenSweep();
    }
    for (const auto& [tid, mask] : guardReport.trimmed) {
        journal_.affinities.requests[tid] = mask;
    }
    leavers_.insert(guardReport.left.begin(), guardReport.left.end());
}

void Protector::reconcile(Depth depth) {
    const auto ended = attempt([this] { endSpent(); });
    reconciler_.run(partitions_.hasGuard() ? depth : Depth::Thorough);
    ended.value();
}

/// A process stays admitted when it is given another cgroup, and so do its children.
void Protector::followLeavers() {
    const auto leavers = std::exchange(leavers_, {});
    for (const Workload& workload : std::vector(journal_.workloads)) {
        if (workload.subject.kind != WorkloadName::Kind::Process ||
            workload.stage != Stage::InForce) {
            continue;
        }
        if (Pidfd::reopen(workload.process)) {
            follow(workload, workload.process.pid);
        }
        for (const auto& [tid, from] : leavers) {
            if (const auto owner =
                    from == workload.cgroupId ? TaskOwner::read(tid) : std::nullopt) {
                follow(workload, owner->pid);
            }
        }
    }
}

void Protector::follow(const Workload& origin, Pid pid) {
    const auto tid = liveThreadOf(pid);
    const auto cgroup = tid ? cgroupOf(*tid) : std::nullopt;
    if (!cgroup || journal_.workloadAt(*cgroup) != nullptr) {
        return;
    }
    const auto failure = failureOf(attempt([&] {
        AdmitRequest request = AdmitRequest::of(origin.cpus, WorkloadName::of({pid}), {});
        request.origin = origin;
        admit({}, request, {});
    }));
    if (failure && liveThreadOf(pid)) {
        reconciler_.news().tell(
            "workload", fmt::format("Process {} has moved to another cgroup, and lost {}. {}", pid,
                                    origin.cpus.label(), failure->what()));
    }
    for (Workload& each : journal_.workloads) { // What it left behind is no longer about it.
        if (each.cgroup == origin.cgroup && each.process.pid == pid) {
            each.process = {};
        }
    }
}

void Protector::endSpent() {
    followLeavers(); // The cgroup that one has left may be empty.
    bool isDue = admitter_.endSpent();
    admitter_.reviewBalancing();
    for (Protection& protection : journal_.protections) {
        if (std::erase_if(protection.leases,
                          [](const ProcessId& each) { return !Pidfd::reopen(each); }) > 0) {
            journal_.tryCommit();
        }
        const bool isInUse = std::ranges::any_of(journal_.workloads, [&](const Workload& each) {
            return each.stage != Stage::Ending && each.cpus.intersects(protection.cpus);
        });
        if (!protection.persistent && protection.leases.empty() &&
            !(protection.onDemand && isInUse) &&
            std::exchange(protection.stage, Stage::Ending) != Stage::Ending) {
            isDue = true;
        }
    }
    if (isDue || partitions_.areOutOfDate()) {
        throwIf(converge());
    }
}

void Protector::protect(const Caller& caller, const ProtectRequest& request,
                        const Permission& granted) {
    const ProtectPlan plan = planProtect(journal_.protections, caller, request);
    requireUnchanged(caller, granted, plan.permission);
    const CpuSet added = request.cpus - cpusOf(journal_.protections);
    const Protections before = journal_.protections;
    auto pinnedTasks = added.empty() ? std::vector<TaskMask>{} : journal_.captureMasks();
    journal_.affinities.disturbed = journal_.affinities.disturbed || !added.empty();
    if (!plan.existing) {
        journal_.protections.push_back({.slice = Slices::nameFor(request.cpus),
                                        .owner = caller.uid,
                                        .options = request.options});
    }
    const std::size_t index = plan.existing.value_or(before.size());
    join(journal_.protections[index], caller, request);
    try {
        journal_.commit();
        if (!added.empty() || journal_.protections[index].options != before[index].options) {
            journal_.expectDisturbance();
            partitions_.apply();
            requireValidPartitions(journal_, added);
            reconciler_.quiet();
        }
        journal_.protections[index].stage = Stage::InForce;
        journal_.conclude();
    } catch (const std::exception&) {
        if (plan.existing) {
            journal_.protections = before;
        } else {
            journal_.protections[index].stage = Stage::Ending;
        }
        (void)converge();
        throw;
    }
    std::erase_if(pinnedTasks, [&](const TaskMask& task) {
        return task.admitted || !added.includes(task.mask);
    });
    append(reconciler_.news().evicted, evictedAmong(describeForeignTasks(pinnedTasks), added));
    if (!added.empty()) {
        spdlog::info("Protected {} for user {}", added.label(), caller.uid);
    }
}

void Protector::admit(const Caller& caller, const AdmitRequest& request,
                      const Permission& granted) {
    AdmitPlan plan = planAdmit(journal_, caller, request);
    requireUnchanged(caller, granted, plan.permission);
    addLease(journal_.protections[plan.protection], caller.pid);
    for (Admission& admission : plan.admissions) {
        admission.workload.uid = request.awaitedUser.value_or(admission.workload.uid);
        admission.workload.trialEndsNs = request.awaitedUser ? monotonicNs() + trialNs : 0;
        if (request.origin) {
            admission.workload.subject = request.origin->subject;
            admission.workload.uid = request.origin->uid;
            admission.workload.trialEndsNs = request.origin->trialEndsNs;
        }
    }
    const auto outcome =
        attempt([&] { admitter_.admit(plan.admissions, [this] { reconciler_.quiet(); }); });
    journal_.conclude();
    outcome.value();
    for (const Admission& admission : plan.admissions) {
        std::erase_if(journal_.withdrawn, [&](const ProcessId& each) {
            return each == admission.workload.process || contains(admission.processes, each.pid);
        });
    }
    News& news = reconciler_.news();
    news.masksChanged = true;
    if (request.process && !request.origin) {
        news.admitted.push_back(request.process->pid());
    }
    spdlog::info("Admitted {} to {} for user {}", request.subject.label(), request.cpus.label(),
                 caller.uid);
}

void Protector::withdraw(const Caller& caller, const WorkloadName& subject,
                         const Permission& granted) {
    const WithdrawPlan plan = planWithdraw(journal_, caller, subject);
    requireUnchanged(caller, granted, plan.permission);
    journal_.expectDisturbance();
    for (Workload& workload : journal_.workloads) {
        if (contains(plan.cgroups, workload.cgroup)) {
            rememberWithdrawn(workload);
            workload.stage = Stage::Ending;
        }
    }
    endSpent();
    spdlog::info("Withdrew {} for user {}", subject.label(), caller.uid);
}

void Protector::rememberWithdrawn(const Workload& workload) {
    std::erase_if(journal_.withdrawn, [](const ProcessId& each) { return !Pidfd::reopen(each); });
    for (const Pid pid : processesIn(workload.cgroup)) {
        if (const auto process = Pidfd::open(pid)) {
            journal_.withdrawn.insert(process->id());
        }
    }
}

CpuSet Protector::release(const Caller& caller, const CpuSet& cpus, const Permission& granted) {
    const ReleasePlan plan = planRelease(journal_.protections, caller, cpus);
    if (!plan.cpus.empty()) { // Otherwise someone else was quicker.
        requireUnchanged(caller, granted, plan.permission);
    }
    for (const Workload& workload : journal_.workloads) {
        if (std::ranges::any_of(journal_.protections, [&](const Protection& each) {
                return each.onDemand && (each.cpus & plan.cpus).includes(workload.cpus);
            })) {
            rememberWithdrawn(workload); // Its rule would protect again at once.
        }
    }
    releaseCpus(plan.cpus);
    return plan.cpus;
}

void Protector::endLeasesOf(Pid pid) {
    for (Protection& protection : journal_.protections) {
        std::erase_if(protection.leases, [pid](const ProcessId& each) { return each.pid == pid; });
    }
    journal_.tryCommit();
    endSpent();
}

void Protector::releaseCpus(const CpuSet& cpus) {
    if (!cpus.intersects(cpusOf(journal_.protections)) && !journal_.owesUndo()) {
        return;
    }
    journal_.expectDisturbance();
    const auto cut = [&](auto& all) {
        for (auto& each : all) {
            each.stage = cpus.includes(each.cpus) ? Stage::Ending : each.stage;
            each.cpus = cpus.includes(each.cpus) ? each.cpus : each.cpus - cpus;
        }
    };
    for (Workload& workload : journal_.workloads) {
        workload.balancing =
            workload.cpus.intersects(cpus) ? Balancing::Assumed : workload.balancing;
    }
    cut(journal_.protections);
    cut(journal_.workloads);
    throwIf(converge());
    if (journal_.protections.empty() && !journal_.claims.empty()) {
        throw Error(ErrorKind::Failed,
                    "The cores are released, but the kernel refuses to clear "
                    "cpuset.cpus.exclusive of {}. Release again.",
                    journal_.claims.front().cgroup);
    }
    if (const auto left = reconciler_.health().troubles;
        journal_.protections.empty() && !left.empty()) {
        throw Error(ErrorKind::Failed, "The cores are released, but " + left.front().text);
    }
}

void Protector::expect(std::vector<ExpectedWorkload> expected) {
    if (std::exchange(journal_.expected, std::move(expected)) != journal_.expected &&
        partitions_.areOutOfDate()) {
        throwIf(converge());
    }
}

std::optional<Error> Protector::converge() {
    journal_.expectDisturbance();
    Protections& all = journal_.protections;
    for (Workload& workload : journal_.workloads) {
        if (std::ranges::none_of(all, [&](const Protection& each) {
                return each.stage != Stage::Ending && each.cpus.includes(workload.cpus);
            })) {
            workload.stage = Stage::Ending;
        }
    }
    journal_.tryCommit();
    std::optional<Error> failure; // What fails stays in the journal; the rest still goes.
    const auto step = [&](const auto& action) {
        const auto outcome = failureOf(attempt(action));
        failure = failure ? failure : outcome;
        return !outcome;
    };
    if (step([this] { admitter_.settle(); })) {
        std::erase_if(all, [&](const Protection& each) {
            return each.stage == Stage::Ending && step([&] {
                       slices_->remove(each.slice);
                       spdlog::info("Released {}", each.cpus.label());
                   });
        });
    }
    step([this] { reconciler_.quiet(); });
    step([this] { admitter_.keepInPlace(true); });
    step([this] { journal_.settleMasks(); });
    reconciler_.news().masksChanged = true;
    return failure;
}

} // namespace coreshield
