#include "helper/protection/reconciler.h"

#include "base/rows.h"
#include "helper/protection/read_back.h"
#include "helper/protection/task_masks.h"

#include <fmt/format.h>

namespace coreshield {
namespace {

std::string countResumes() {
    return readValue(kernel().root / "sys/power/suspend_stats/success");
}

} // namespace

Reconciler::Reconciler(JournalFile& journal, Partitions& partitions, Admitter& admitter)
    : journal_(journal), partitions_(partitions), admitter_(admitter),
      quieting_(journal.settings, [&journal] { journal.commit(); }), irqbalance_(journal),
      online_(Machine::read().online), resumes_(countResumes()) {}

void Reconciler::run(Depth depth) {
    if (!journal_.isActive()) {
        return;
    }
    const auto earlier = std::exchange(failures_, {});
    bool due = depth == Depth::Thorough || !earlier.empty();
    tryStage([&] { due = noticeMachine() || due; });
    tryStage([&] { admitter_.keepInPlace(due || depth == Depth::Routine); });
    const bool partitionChanged =
        std::ranges::any_of(journal_.protections, [this](const Protection& each) {
            return causeOf(each) != unrepairable_[each.slice] && !backedOff_.contains(each.slice);
        });
    if (!due && !partitionChanged && depth == Depth::Quick) {
        return;
    }
    // A partition that breaks widens masks, and not always that of PID 1.
    bool& mayBeReset = journal_.affinities.mayBeReset;
    const bool wasSuspected = std::exchange(mayBeReset, mayBeReset || partitionChanged);
    std::vector<Intruder> foreignTasks;
    if (due || partitionChanged || pace_.isDue() || !foreignTasks_.empty()) {
        tryStage([&] { foreignTasks = evictForeignTasks(); });
    }
    tryStage([this] { quiet(); });
    for (const Protection& protection : journal_.protections) {
        tryStage([&] { repairPartitions(protection); });
    }
    mayBeReset = wasSuspected;
    append(news_.evicted, evictedAmong(foreignTasks, cpusOf(journal_.protections)));
}

void Reconciler::tryStage(const std::function<void()>& stage) {
    if (const auto outcome = attempt(stage); !outcome.ok()) {
        failures_.push_back({cpusOf(journal_.protections), outcome.message()});
    }
}

bool Reconciler::noticeMachine() {
    const auto told = news_.events.size();
    const CpuSet before = std::exchange(online_, Machine::read().online);
    for (const auto& [cpus, change] : {std::pair(before - online_, "went offline"),
                                       std::pair(online_ - before, "came online")}) {
        if (!cpus.empty()) {
            news_.tell("hotplug", fmt::format("{} {}, so all masks and settings were checked.",
                                              cpus.label(), change));
        }
    }
    if (const std::string resumes = countResumes(); std::exchange(resumes_, resumes) != resumes) {
        news_.tell("resume",
                   "The machine woke from sleep, so all masks and settings were checked.");
    }
    const auto now = Backoff::Clock::now();
    if (news_.events.size() != told || journal_.affinities.owed.intersects(online_)) {
        // A partition below the top level stays invalid when its CPU returns.
        unrepairable_.clear();
        journal_.affinities.mayBeReset = true;
        // Linux 6.1 resets all masks, a moment later.
        unsettledUntil_ = now + std::chrono::seconds(2);
    }
    if (!journal_.affinities.mayBeReset) {
        return false;
    }
    journal_.settleMasks();
    journal_.affinities.mayBeReset = now < unsettledUntil_;
    news_.masksChanged = true;
    return true;
}

std::vector<Intruder> Reconciler::evictForeignTasks() {
    const CpuSet reserved = cpusOf(journal_.protections);
    const CpuSet usual = kernel().affinityOf(1).value_or(CpuSet{});
    disturbancesAtLook_.reset(); // So health() looks for those that this cannot move.
    // A pinning that is new to the ledger counts too: the kernel may wipe it at any moment.
    std::size_t threads = 0;
    auto suspects = readTaskMasks(journal_, [&](Pid tid, const CpuSet& mask) {
        ++threads;
        return mask.intersects(reserved) ||
               (mask != usual && !journal_.affinities.hasSeen(tid, mask));
    });
    pace_.noteSweepOf(threads);
    std::erase_if(suspects, [](const TaskMask& task) { return task.admitted || task.expected; });
    if (suspects.empty() && journal_.affinities.requests.empty()) {
        return {};
    }
    // The kernel widens masks by itself, so only those who are pinned there have asked for it.
    std::erase_if(suspects, [&](const TaskMask& task) {
        return !reserved.includes(task.mask) &&
               !(task.stat.isIoWorker() && task.mask.intersects(reserved));
    });
    auto foreignTasks = describeForeignTasks(suspects);
    journal_.settleMasks();
    news_.masksChanged = true;
    return foreignTasks;
}

void Reconciler::quiet() {
    // What happened before protection began is no news.
    if (!std::exchange(protecting_, !journal_.protections.empty())) {
        online_ = Machine::read().online;
        resumes_ = countResumes();
    }
    KnobTargets targets;
    for (const Protection& protection : journal_.protections) {
        targets.add(protection.cpus, protection.options);
    }
    targets.unpartitioned = unpartitionedCpus(journal_);
    targets.spares = [this](const std::string& cgroup, const CpuSet& cpus) {
        const auto needsIt = [&](const Workload& each) {
            return isWithin(each.cgroup, cgroup) ||
                   (isWithin(cgroup, each.cgroup) && each.cpus.includes(cpus));
        };
        const auto willNeedIt = [&](const ExpectedWorkload& each) {
            return each.fits(cgroup) && each.cpus.includes(cpus) &&
                   std::ranges::none_of(threadsIn(cgroup),
                                        [this](Pid tid) { return journal_.wasWithdrawn(tid); });
        };
        return std::ranges::any_of(journal_.workloads, needsIt) ||
               std::ranges::any_of(journal_.expected, willNeedIt);
    };
    irqbalance_.apply(targets.reserved, news_);
    const CpuSet before = Machine::read().online;
    quieting_.apply(targets, news_);
    if (CpuSet after = Machine::read().online; after != before) { // A sibling, which is no news.
        online_ = std::move(after);
    }
    if (targets.reserved.empty()) {
        failures_.clear();
        backoff_.forget();
    }
    const auto isReleased = [this](const auto& each) {
        return !contains(journal_.protections, each.first, &Protection::slice);
    };
    std::erase_if(unrepairable_, isReleased);
    std::erase_if(backedOff_, isReleased);
    std::erase_if(rivals_, isReleased);
}

std::string Reconciler::causeOf(const Protection& protection) const {
    const std::string flaw = protection.stage == Stage::InForce ? flawOf(journal_, protection) : "";
    return flaw.empty() ? flaw : flaw + rivalOf(protection.cpus).value_or("");
}

void Reconciler::repairPartitions(const Protection& protection) {
    const std::string cause = causeOf(protection);
    std::string& unrepairable = unrepairable_[protection.slice];
    backedOff_.erase(protection.slice);
    const auto rival = rivalOf(protection.cpus);
    if (std::exchange(rivals_[protection.slice], rival) != rival && rival && cause.empty() &&
        !unpartitionedCpus(journal_).intersects(protection.cpus)) {
        news_.tell("rival", fmt::format("{} The kernel keeps {} reserved all the same.", *rival,
                                        protection.cpus.label()));
    }
    if (cause.empty() || cause == unrepairable || !online_.includes(protection.cpus)) {
        unrepairable = cause;
        return;
    }
    const std::string cpus = protection.cpus.label();
    if (!backoff_.allows(protection.slice)) {
        backedOff_[protection.slice] = {
            protection.cpus, fmt::format("Another program keeps breaking the partition, {}. Stop "
                                         "whatever changes the cpuset of the holder of {}.",
                                         Backoff::policy, cpus)};
        return;
    }
    const std::string flaw = flawOf(journal_, protection);
    journal_.expectDisturbance();
    if (const auto failure = failureOf(attempt([this] { partitions_.apply(); }))) {
        news_.tell("partition", failure->what());
    }
    admitter_.keepInPlace(true);
    journal_.settleMasks();
    news_.masksChanged = true;
    unrepairable = causeOf(protection);
    news_.tell("partition",
               unrepairable.empty()
                   ? fmt::format("The protection of {} broke ({}), and was repaired.", cpus, flaw)
                   : fmt::format("The partition of {} broke, and cannot be repaired. {}", cpus,
                                 rival.value_or("Release and protect again.")));
}

Health Reconciler::health() {
    if (std::exchange(disturbancesAtLook_, journal_.disturbances()) != journal_.disturbances() ||
        news_.masksChanged) {
        foreignTasks_ = findForeignTasks(journal_);
    }
    Health health{.troubles = failures_, .foreignTasks = foreignTasks_};
    for (const auto& [cgroup, trouble] : backedOff_) {
        health.troubles.push_back(trouble);
    }
    irqbalance_.report(health);
    quieting_.report(health);
    return health;
}

} // namespace coreshield
