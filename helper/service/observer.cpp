#include "helper/service/observer.h"

#include "common/clock.h"
#include "common/kernel/machine.h"
#include "helper/protection/read_back.h"

#include <spdlog/spdlog.h>

namespace coreshield {
namespace {

constexpr std::uint64_t ticksPerStatusCheck = 10;
constexpr std::uint64_t ticksPerStrayCheck = 50;
constexpr std::uint64_t ticksPerSave = 50;
constexpr std::size_t maxStepsPerConnection = 16;
constexpr std::size_t maxEvents = 20;

Admitted admittedIn(const Journal& journal) {
    Admitted admitted;
    for (const Protection& protection : journal.protections) {
        const std::uint64_t id = cgroupId(protection.slice);
        for (const Cpu cpu : protection.cpus.list()) {
            admitted.protections[cpu] = id;
        }
    }
    for (const Workload& workload : journal.workloads) {
        admitted.cgroups[workload.cgroupId] = workload.cgroup;
    }
    return admitted;
}

} // namespace

Observer::Observer(EventLoop& loop, Bus& bus, Path intruderFile, std::uint32_t ringKib)
    : subscribers_(
          bus, [this] { return status(); }, [this] { return sentry_.report(); }),
      timer_(loop.addTimer([this] { tick(); })), ringKib_(ringKib),
      sentry_(loop, journal_, std::move(intruderFile), [this] { handleMoves(); }) {}

void Observer::check(const Caller& caller, const Interest& interest) const {
    // One that goes offline stays watched.
    Machine::read().requireOnline(interest.cpus - subscribers_.cpusOf(caller.busName));
    if (interest.workload != 0) {
        Viewer(caller.uid).requireVisible(interest.workload);
        requireProcess(interest.workload);
    }
    subscribers_.requireRoom(caller, interest);
}

void Observer::subscribe(const Caller& caller, const Interest& interest,
                         std::function<void(const Result<>&)> done) {
    if (interest.trace && monitor_.programs) {
        monitor_.programs->prepareToTrace(interest.cpus);
    }
    afterNextSample(caller.busName, [=, this, done = std::move(done)] {
        const auto outcome = attempt([&] {
            check(caller, interest);
            subscribers_.add(caller, interest);
            reconfigure();
        });
        done(outcome);
        if (outcome.error() == nullptr) {
            subscribers_.greet(caller.busName);
        }
    });
}

void Observer::unsubscribe(const std::string& busName, std::function<void()> done) {
    if (!subscribers_.contains(busName) && !afterNextSample_.contains(busName)) {
        done();
        return;
    }
    afterNextSample(busName, [=, this, done = std::move(done)] {
        subscribers_.remove(busName);
        reconfigure();
        done();
    });
}

void Observer::forget(const std::string& busName) {
    if (afterNextSample_.erase(busName) > 0 || subscribers_.contains(busName)) {
        subscribers_.remove(busName);
        reconfigure();
    }
}

void Observer::afterNextSample(const std::string& busName, std::function<void()> step) {
    if (afterNextSample_.count(busName) >= maxStepsPerConnection) {
        throw Error(ErrorKind::LimitExceeded,
                    "Too many changes of subscription are waiting. Wait for their replies.");
    }
    afterNextSample_.emplace(busName, std::move(step));
    if (!timer_.isRunning()) {
        timer_.start({});
    }
}

Observer::Ticket Observer::prepare(const ProtectRequest& request) {
    const auto ticket = protectsUnderWay_.insert(protectsUnderWay_.end(), request);
    try {
        reconfigure();
        sentry_.require(request);
    } catch (const std::exception&) {
        finish(ticket);
        throw;
    }
    return ticket;
}

void Observer::finish(Ticket ticket) {
    protectsUnderWay_.erase(ticket);
    reconfigure();
}

void Observer::standBy(bool wanted) {
    if (std::exchange(isStandingBy_, wanted) != wanted) {
        reconfigure();
    }
}

Sightings Observer::beginJob() {
    collectIntruders();
    sentry_.handleMoves(true);
    ++jobs_;
    return sentry_.takeSightings();
}

void Observer::endJob(Aftermath aftermath) {
    --jobs_;
    const Journal& next = aftermath.journal;
    if (journal_.protections.empty() && !next.protections.empty() &&
        (!protectsUnderWay_.empty() || isStandingBy_)) {
        sentry_.log().clear();
        events_.clear();
    }
    News& news = aftermath.news;
    const bool changed = news.masksChanged || !news.events.empty() ||
                         journal_.holders != next.holders || journal_.workloads != next.workloads ||
                         journal_.expected != next.expected ||
                         cpusOf(journal_.protections) != cpusOf(next.protections);
    if (changed) {
        collectIntruders(); // They were made against the protections as they were.
    }
    journal_ = std::move(aftermath.journal);
    health_ = std::move(aftermath.health);
    if (std::exchange(disturbances_, aftermath.disturbances) != aftermath.disturbances) {
        lastStatus_ = {};
    }
    for (Intruder& intruder : news.evicted) {
        sentry_.log().add(std::move(intruder));
    }
    for (Event& event : news.events) {
        spdlog::info("{}", event.summary);
        events_.push_back(std::move(event));
    }
    if (events_.size() > maxEvents) {
        events_.erase(events_.begin(), events_.end() - maxEvents);
    }
    if (changed) {
        reconfigure();
    }
    handleMoves();
    if (changed) {
        checkStatus(stray_.has_value());
    }
}

void Observer::reconfigure() {
    const auto interests = subscribers_.interests();
    CpuSet watched;
    for (const Interest& interest : interests) {
        watched = watched | interest.cpus;
    }
    placement_.keepOff(watched);

    const bool protecting =
        !journal_.protections.empty() || !protectsUnderWay_.empty() || isStandingBy_;
    monitor_.keep(protecting || !watched.empty(),
                  {feature::monitor, "Time cannot be measured",
                   "Use a distribution's kernel, 6.1 or later, outside any container."},
                  ringKib_);
    vms_.configure(interests);
    sentry_.aim(protecting, protectsUnderWay_);
    if (monitor_.programs) {
        monitor_.programs->configure(interests, admittedIn(journal_), protecting);
    }

    if (!timer_.isRunning()) {
        timer_.start(samplePeriod);
    }
}

void Observer::tick() {
    timer_.start(samplePeriod);
    const auto sent = attempt([this] { sendSamples(); });
    for (const auto& [busName, step] : std::exchange(afterNextSample_, {})) {
        step();
    }
    sent.value();
    collectIntruders();
    if (++ticks_ % ticksPerStatusCheck == 0 && !isOutOfDate()) {
        checkStatus(ticks_ % ticksPerStrayCheck == 0);
    }
    if (isIdle()) {
        timer_.stop();
    }
    if (ticks_ % ticksPerSave == 0) {
        saveIntruders();
    }
}

void Observer::sendSamples() {
    if (auto& monitor = monitor_.programs) {
        const auto reading = monitor->read(!afterNextSample_.empty());
        vms_.read();
        subscribers_.sendSamples([&](const Interest& interest) {
            Sample sample = monitor->view(reading, interest);
            vms_.addTo(sample, interest);
            return sample;
        });
    }
}

void Observer::handleMoves() {
    if (sentry_.handleMoves(isOutOfDate()) && !journal_.protections.empty()) {
        alarm_();
    }
}

void Observer::collectIntruders() {
    sentry_.collect();
    if (const auto news = sentry_.takeNews()) {
        subscribers_.sendIntruders(*news);
    }
}

void Observer::checkStatus(bool lookForStrays) {
    const Protections& protections = journal_.protections;
    if (lookForStrays && !subscribers_.empty()) {
        stray_ = protections.empty() ? std::nullopt : findStray(journal_, cpusOf(protections));
    }
    std::string fingerprint =
        fmt::format("{} {} {} {}", statusFingerprint(journal_), stray_.value_or(""),
                    events_.empty() ? 0 : events_.back().monotonicNs, health_.refusals.size());
    for (const Trouble& trouble : health_.troubles) {
        fingerprint += trouble.text;
    }
    for (const Note& problem : ruleProblems_) {
        fingerprint += problem.summary;
    }
    if (fingerprint != fingerprint_) {
        fingerprint_ = std::move(fingerprint);
        if (!subscribers_.empty()) {
            subscribers_.sendStatus(status());
        }
    }
}

Status Observer::status() const {
    Status status =
        isOutOfDate() ? Status{} : readStatus(journal_, health_, sentry_.seesAll(), nullptr);
    if (isOutOfDate()) { // Also if a handover began during that reading.
        status = readStatus(journal_, health_, sentry_.seesAll(), &lastStatus_);
    }
    lastStatus_ = status;
    if (monitor_.programs) {
        std::ranges::move(monitor_.programs->shortcomings(),
                          std::back_inserter(status.unavailable));
    } else if (monitor_.whyNot) {
        status.unavailable.push_back(*monitor_.whyNot);
    }
    if (const auto& why = vms_.whyNoExits()) {
        status.unavailable.push_back(*why);
    }
    std::ranges::move(sentry_.unavailable(), std::back_inserter(status.unavailable));
    std::ranges::copy(ruleProblems_, std::back_inserter(status.unavailable));
    status.events = events_;
    return status;
}

IntruderReport Observer::intruders() {
    collectIntruders();
    return sentry_.report();
}

} // namespace coreshield
