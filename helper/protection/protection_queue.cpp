#include "helper/protection/protection_queue.h"

#include "helper/protection/read_back.h"

#include <spdlog/spdlog.h>

namespace coreshield {
namespace {

constexpr std::size_t maxQueuedChanges = 32;
constexpr std::chrono::milliseconds reconcilePeriod{1000};
constexpr std::chrono::milliseconds alarmedPeriod{100}; // The least pause between two rounds.
constexpr unsigned roundsPerRoutineOne = 5;

ProtectionQueue::Snapshot snapshotOf(Protector& protector) {
    const Journal& journal = protector.journal();
    ProtectionQueue::Snapshot result{{.protections = journal.protections,
                                      .workloads = journal.workloads,
                                      .holders = journal.holders,
                                      .affinities = {.owed = journal.affinities.owed},
                                      .expected = journal.expected,
                                      .withdrawn = journal.withdrawn},
                                     protector.reconciler().health(),
                                     std::exchange(protector.reconciler().news(), {}),
                                     protector.disturbances()};
    std::ranges::copy_if(journal.affinities.entries,
                         std::back_inserter(result.journal.affinities.entries),
                         [](const AffinityLedger::Entry& each) { return each.own.size() == 1; });
    return result;
}

/// The guard covers new CPUs only once the loop knows that they could be had, since a request that
/// fails must refuse nobody. Until then a task can get onto them, and no event tells of it.
void evictLatecomers(Protector& protector, const CpuSet& protectedBefore) {
    const CpuSet added = cpusOf(protector.journal().protections) - protectedBefore;
    if (!added.empty() && (unpartitionedCpus(protector.journal()).intersects(added) ||
                           !protector.reconciler().health().foreignTasks.empty())) {
        protector.reconcile(Depth::Thorough);
    }
}

} // namespace

ProtectionQueue::ProtectionQueue(EventLoop& loop, const Path& journalFile)
    : worker_(loop), timer_(loop.addTimer([this] { reconcile(); })), exits_(loop, [this] {
          hasSeenExit_ = true;
          reconcile();
      }) {
    try {
        protector_.emplace(journalFile);
    } catch (const Error& error) {
        whyNoProtector_ = fmt::format("Protection cannot be changed: {} Stop the helper and run "
                                      "\"core-shield-helper --recover\", or reboot.",
                                      error.what());
        spdlog::error("{}", whyNoProtector_);
    }
}

void ProtectionQueue::start(Listener& listener,
                            const std::function<Pid(const std::string&)>& pidOf) {
    listener_ = &listener;
    if (!protector_) {
        return;
    }
    takeOver(snapshotOf(*protector_)); // The guard is to cover what follows.
    protector_->takeIn(listener.onJobQueued());
    if (const auto failure = failureOf(attempt([&] { protector_->adopt(pidOf); }))) {
        spdlog::error("{}", failure->what());
    }
    if (const CpuSet cpus = cpusOf(protector_->journal().protections); !cpus.empty()) {
        protector_->reconciler().news().tell(
            "restart", fmt::format("The helper restarted, and took over {}.", cpus.label()));
    }
    takeOver(snapshotOf(*protector_));
    scheduleRound();
}

void ProtectionQueue::change(Job job, Worker::Completion done, Worker::Start start) {
    const auto result = std::make_shared<Snapshot>();
    worker_.post(
        [this, result, job = std::move(job), guardReport = listener_->onJobQueued()] {
            if (!protector_) {
                throw Error(ErrorKind::Failed, whyNoProtector_);
            }
            protector_->takeIn(guardReport);
            const auto outcome = attempt([&] { job(*protector_); });
            *result = snapshotOf(*protector_);
            outcome.value();
        },
        [this, result, done = std::move(done)](const Result<>& outcome) {
            if (!outcome.ok()) {
                spdlog::error("{}", outcome.message());
            }
            --jobs_;
            const CpuSet foreseen = foreseenCpus();
            const auto observed = attempt([&] {
                takeOver(std::move(*result));
                if (!foreseen.includes(cpusOf(journal().protections))) {
                    reconcileSoon(); // A rule has protected on demand. See evictLatecomers().
                }
            });
            scheduleRound();
            done(outcome);
            observed.value();
        },
        start);
    ++jobs_;
}

void ProtectionQueue::takeOver(Snapshot next) {
    const Journal& old = journal();
    const Journal& now = next.journal;
    const bool hasChanged = next.news.masksChanged || !next.news.events.empty() ||
                            old.holders != now.holders || old.workloads != now.workloads ||
                            old.expected != now.expected ||
                            cpusOf(old.protections) != cpusOf(now.protections);
    listener_->onJobEnding(old.protections.empty() && !now.protections.empty() && needsPrograms());
    snapshot_ = std::move(next);
    listener_->onJobEnded(std::exchange(snapshot_.news, {}), hasChanged);
    exits_.watch(journal());
}

void ProtectionQueue::protect(const ProtectRequest& request, Job job, Worker::Completion done) {
    const auto finish = [this, entry = underWay_.insert(underWay_.end(), request)] {
        underWay_.erase(entry);
        listener_->reconfigure();
    };
    try {
        listener_->reconfigure();
        listener_->require(request);
    } catch (const std::exception&) {
        finish();
        throw;
    }
    const auto before = std::make_shared<CpuSet>();
    const auto answer = std::make_shared<Result<>>(std::monostate{});
    change(
        [before, job = std::move(job)](Protector& protector) {
            *before = cpusOf(protector.journal().protections);
            job(protector);
        },
        [answer](const Result<>& outcome) { *answer = outcome; });
    change([before](Protector& protector) { evictLatecomers(protector, *before); },
           [finish, answer, done = std::move(done)](const Result<>&) {
               const auto observed = attempt(finish);
               done(*answer);
               observed.value();
           },
           Worker::Start::AfterCompletion);
}

CpuSet ProtectionQueue::foreseenCpus() const {
    CpuSet cpus = cpusOf(journal().protections);
    for (const ProtectRequest& request : underWay_) {
        cpus = cpus | request.cpus;
    }
    return cpus;
}

void ProtectionQueue::standBy(bool wanted) {
    if (std::exchange(isStandingBy_, wanted) != wanted) {
        listener_->reconfigure();
    }
}

void ProtectionQueue::reconcileSoon() {
    if (!std::exchange(alarmed_, true)) {
        reconcile();
    }
}

void ProtectionQueue::requireRoom() const {
    if (worker_.backlog() >= maxQueuedChanges + underWay_.size()) { // A protect is two jobs.
        throw Error(ErrorKind::LimitExceeded, "Too many changes are queued. Try again shortly.");
    }
}

void ProtectionQueue::scheduleRound() {
    if (!isReconciling_ && !timer_.isRunning() && journal().isActive()) {
        timer_.start(alarmed_ || hasSeenExit_ ? alarmedPeriod : reconcilePeriod);
    }
}

void ProtectionQueue::reconcile() {
    if (std::exchange(isReconciling_, true)) {
        return;
    }
    timer_.stop();
    hasSeenExit_ = false;
    const Depth usual = ++rounds_ % roundsPerRoutineOne == 0 ? Depth::Routine : Depth::Quick;
    change([depth = std::exchange(alarmed_, false) ? Depth::Thorough : usual](
               Protector& protector) { protector.reconcile(depth); },
           [this](const Result<>&) {
               isReconciling_ = false;
               scheduleRound();
           });
}

} // namespace coreshield
