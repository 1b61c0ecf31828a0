#include "helper/service/steward.h"

namespace coreshield {
namespace {

constexpr std::size_t maxQueuedChanges = 32;
constexpr std::chrono::milliseconds upkeepPeriod{1000};
constexpr std::chrono::milliseconds alarmedPeriod{100}; // The least pause between two rounds.
constexpr unsigned roundsPerThoroughOne = 5;

Observer::Aftermath aftermathOf(Protector& protector) {
    const Journal& journal = protector.journal();
    Observer::Aftermath result{{.protections = journal.protections,
                                .workloads = journal.workloads,
                                .holders = journal.holders,
                                .affinities = {.owed = journal.affinities.owed},
                                .expected = journal.expected},
                               protector.upkeep().health(),
                               std::exchange(protector.upkeep().news(), {}),
                               protector.disturbances()};
    std::ranges::copy_if(journal.affinities.entries,
                         std::back_inserter(result.journal.affinities.entries),
                         [](const AffinityLedger::Entry& each) { return each.own.size() == 1; });
    return result;
}

} // namespace

Steward::Steward(EventLoop& loop, Observer& observer, const Path& journalFile)
    : observer_(observer), worker_(loop), timer_(loop.addTimer([this] { keepUp(); })),
      tripwires_(loop, [this] {
          hasTripped_ = true;
          keepUp();
      }) {
    try {
        protector_.emplace(journalFile);
    } catch (const Error& error) {
        whyNoProtector_ = fmt::format("Protection cannot be changed: {} Stop the helper and run "
                                      "\"core-shield-helper --recover\", or reboot.",
                                      error.what());
        spdlog::error("{}", whyNoProtector_);
    }
    observer_.compareWith([this] { return protector_ ? protector_->disturbances() : 0; });
    observer_.onAlarm([this] {
        if (!std::exchange(alarmed_, true)) {
            keepUp();
        }
    });
}

void Steward::adopt(const std::function<Pid(const std::string&)>& pidOf) {
    if (!protector_) {
        return;
    }
    observer_.beginJob();
    observer_.endJob(aftermathOf(*protector_)); // The guard is to cover what follows.
    protector_->takeIn(observer_.beginJob());
    if (const auto failure = failureOf(attempt([&] { protector_->adopt(pidOf); }))) {
        spdlog::error("{}", failure->what());
    }
    if (const CpuSet cpus = cpusOf(protector_->journal().protections); !cpus.empty()) {
        protector_->upkeep().news().tell(
            "restart", fmt::format("The helper restarted, and took over {}.", cpus.label()));
    }
    observer_.endJob(aftermathOf(*protector_));
    tripwires_.lay(observer_.journal());
    scheduleUpkeep();
}

void Steward::change(Job job, Worker::Completion done) {
    const auto result = std::make_shared<Observer::Aftermath>();
    worker_.post(
        [this, result, job = std::move(job), sightings = observer_.beginJob()] {
            if (!protector_) {
                throw Error(ErrorKind::Failed, whyNoProtector_);
            }
            protector_->takeIn(sightings);
            const auto outcome = attempt([&] { job(*protector_); });
            *result = aftermathOf(*protector_);
            outcome.value();
        },
        [this, result, done = std::move(done)](const Result<>& outcome) {
            if (const Error* error = outcome.error()) {
                spdlog::error("{}", error->what());
            }
            const auto observed = attempt([&] {
                observer_.endJob(std::move(*result));
                tripwires_.lay(observer_.journal());
            });
            scheduleUpkeep();
            done(outcome);
            observed.value();
        });
}

void Steward::protect(const ProtectRequest& request, Job job, Worker::Completion done) {
    const auto ticket = observer_.prepare(request);
    change(std::move(job), [this, ticket, done = std::move(done)](const Result<>& outcome) {
        const auto observed = attempt([&] { observer_.finish(ticket); });
        alarmed_ = alarmed_ || !hasRemotePartitions(); // Until now there was no guard there.
        done(outcome);
        observed.value();
    });
}

void Steward::requireRoom() const {
    if (worker_.backlog() >= maxQueuedChanges) {
        throw Error(ErrorKind::LimitExceeded, "Too many changes are queued. Try again shortly.");
    }
}

void Steward::scheduleUpkeep() {
    if (!keepingUp_ && !timer_.isRunning() && observer_.journal().isActive()) {
        timer_.start(alarmed_ || hasTripped_ ? alarmedPeriod : upkeepPeriod);
    }
}

void Steward::keepUp() {
    if (std::exchange(keepingUp_, true)) {
        return;
    }
    timer_.stop();
    hasTripped_ = false;
    const bool thorough = std::exchange(alarmed_, false) || !observer_.seesAll() ||
                          ++rounds_ % roundsPerThoroughOne == 0;
    change(
        [thorough](Protector& protector) {
            protector.keepUp(thorough ? Depth::Thorough : Depth::Quick);
        },
        [this](const Result<>&) {
            keepingUp_ = false;
            scheduleUpkeep();
        });
}

} // namespace coreshield
