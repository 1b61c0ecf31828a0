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

} // namespace

Observer::Observer(EventLoop& loop, Bus& bus, Path intruderFile, std::uint32_t ringKib)
    : subscribers_(
          bus, [this] { return status(); }, [this] { return sentry_.report(); }),
      timer_(loop.addTimer([this] { tick(); })), ringKib_(ringKib),
      sentry_(std::move(intruderFile)) {}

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

void Observer::beginChange() {
    collectIntruders();
    ++changes_;
}

void Observer::endChange(Aftermath aftermath) {
    --changes_;
    if (!protectsUnderWay_.empty() && journal_.protections.empty() &&
        !aftermath.journal.protections.empty()) {
        sentry_.log().clear();
        events_.clear();
    }
    aftermath.news.masksChanged = true;
    update(std::move(aftermath));
}

void Observer::update(Aftermath aftermath) {
    News& news = aftermath.news;
    const bool changed = news.masksChanged || !news.events.empty() ||
                         cpusOf(journal_.protections) != cpusOf(aftermath.journal.protections);
    journal_ = std::move(aftermath.journal);
    health_ = std::move(aftermath.health);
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
    if (changed || findPartitions() != partitions_) {
        collectIntruders();
        reconfigure();
        checkStatus(stray_.has_value());
    }
}

void Observer::reconfigure() {
    const auto interests = subscribers_.interests();
    CpuSet watched;
    for (const Interest& interest : interests) {
        watched = watched | interest.cpus;
    }
    partitions_ = findPartitions();
    placement_.keepOff(watched);

    const bool protecting = !journal_.protections.empty() || !protectsUnderWay_.empty();
    monitor_.keep(protecting || !watched.empty(),
                  {feature::monitor, "Time cannot be measured",
                   "Use a distribution's kernel, 6.1 or later, outside any container."},
                  ringKib_);
    vms_.configure(interests);
    sentry_.aim(journal_.protections, protectsUnderWay_, partitions_);
    if (monitor_.programs) {
        monitor_.programs->configure(interests, partitions_, protecting);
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
    if (++ticks_ % ticksPerStatusCheck == 0 && changes_ == 0) {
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
            vms_.addTo(sample, interest, journal_);
            return sample;
        });
    }
}

void Observer::collectIntruders() {
    if (sentry_.collect(changes_ > 0) && !journal_.protections.empty()) {
        if (changes_ == 0 && findPartitions() != partitions_) {
            reconfigure(); // A partition may have broken, and the guard cannot wait for the worker.
        }
        alarm_();
    }
    if (const auto news = sentry_.takeNews()) {
        subscribers_.sendIntruders(*news);
    }
}

void Observer::checkStatus(bool lookForStrays) {
    const Protections& protections = journal_.protections;
    if (lookForStrays && !subscribers_.empty()) {
        stray_ = protections.empty() ? std::nullopt : findStray(cpusOf(protections));
    }
    std::string fingerprint =
        fmt::format("{} {} {} {} {}", statusFingerprint(protections), stray_.value_or(""),
                    sentry_.guarded().toString(), events_.empty() ? 0 : events_.back().monotonicNs,
                    health_.refusals.size());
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
    Status status = readStatus(journal_.protections, health_, sentry_.guarded());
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
