#include "helper/service/steward.h"

namespace coreshield {
namespace {

constexpr std::size_t maxQueuedChanges = 32;
constexpr std::chrono::milliseconds upkeepPeriod{1000};
constexpr std::chrono::milliseconds alarmedPeriod{100}; // The least pause between two rounds.
constexpr unsigned roundsPerThoroughOne = 5;

} // namespace

Steward::Steward(EventLoop& loop, Observer& observer, const Path& journalFile)
    : observer_(observer), worker_(loop), timer_(loop.addTimer([this] { keepUp(); })) {
    try {
        protector_.emplace(journalFile);
    } catch (const Error& error) {
        whyNoProtector_ = fmt::format("Protection cannot be changed: {} Stop the helper and run "
                                      "\"core-shield-helper --recover\", or reboot.",
                                      error.what());
        spdlog::error("{}", whyNoProtector_);
    }
    observer_.onAlarm([this] {
        if (!std::exchange(alarmed_, true)) {
            keepUp();
        }
    });
}

void Steward::adopt(const std::function<bool(const std::string&)>& hasEnded) {
    if (!protector_) {
        return;
    }
    const auto outcome = attempt([&] {
        protector_->endLeases(hasEnded);
        protector_->upkeep().run(Depth::Thorough);
    });
    if (const Error* error = outcome.error()) {
        spdlog::error("{}", error->what());
    }
    if (const CpuSet cpus = cpusOf(protector_->journal().protections); !cpus.empty()) {
        protector_->upkeep().news().tell(
            "restart", fmt::format("The helper restarted, and took over {}.", cpus.label()));
    }
    observer_.update(aftermath());
    alarmed_ = true; // Until now there was no guard.
    scheduleUpkeep();
}

Observer::Aftermath Steward::aftermath() {
    if (!protector_) {
        return {};
    }
    const Journal& journal = protector_->journal();
    return {{.protections = journal.protections, .splits = journal.splits},
            protector_->upkeep().health(),
            std::exchange(protector_->upkeep().news(), {})};
}

void Steward::post(Job job, std::function<void(Observer::Aftermath, const Result<>&)> done) {
    const auto result = std::make_shared<Observer::Aftermath>();
    worker_.post(
        [this, result, job = std::move(job)] {
            if (!protector_) {
                throw Error(ErrorKind::Failed, whyNoProtector_);
            }
            const auto outcome = attempt([&] { job(*protector_); });
            *result = aftermath();
            outcome.value();
        },
        [result, done = std::move(done)](const Result<>& outcome) {
            if (const Error* error = outcome.error()) {
                spdlog::error("{}", error->what());
            }
            done(std::move(*result), outcome);
        });
}

void Steward::change(Job job, Worker::Completion done) {
    observer_.beginChange();
    post(std::move(job), [this, done = std::move(done)](auto result, const Result<>& outcome) {
        const auto observed = attempt([&] { observer_.endChange(std::move(result)); });
        scheduleUpkeep();
        done(outcome);
        observed.value();
    });
}

void Steward::protect(const ProtectRequest& request, Job job, Worker::Completion done) {
    const auto ticket = observer_.prepare(request);
    change(std::move(job), [this, ticket, done = std::move(done)](const Result<>& outcome) {
        const auto observed = attempt([&] { observer_.finish(ticket); });
        alarmed_ = alarmed_ || usesCgroupV1(); // Until now there was no guard.
        done(outcome);
        observed.value();
    });
}

void Steward::amend(Job job, Worker::Completion done) {
    post(std::move(job), [this, done = std::move(done)](auto result, const Result<>& outcome) {
        done(outcome);
        observer_.update(std::move(result));
    });
}

void Steward::requireRoom() const {
    if (worker_.backlog() >= maxQueuedChanges) {
        throw Error(ErrorKind::LimitExceeded, "Too many changes are queued. Try again shortly.");
    }
}

void Steward::scheduleUpkeep() {
    if (!keepingUp_ && !timer_.isRunning() && !observer_.journal().protections.empty()) {
        timer_.start(alarmed_ ? alarmedPeriod : upkeepPeriod);
    }
}

void Steward::keepUp() {
    if (std::exchange(keepingUp_, true)) {
        return;
    }
    timer_.stop();
    const bool thorough = std::exchange(alarmed_, false) || !observer_.seesAll() ||
                          ++rounds_ % roundsPerThoroughOne == 0;
    amend(
        [thorough](Protector& protector) {
            protector.upkeep().run(thorough ? Depth::Thorough : Depth::Quick);
        },
        [this](const Result<>&) {
            keepingUp_ = false;
            scheduleUpkeep();
        });
}

} // namespace coreshield
