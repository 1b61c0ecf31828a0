#include "helper/service/observer.h"

#include "common/clock.h"
#include "common/machine.h"
#include "helper/protection/read_back.h"

#include <spdlog/spdlog.h>

namespace coreshield {
namespace {

constexpr std::uint64_t ticksPerStatusCheck = 10;
constexpr std::uint64_t ticksPerStrayCheck = 50;
constexpr std::uint64_t ticksPerSave = 50;
constexpr std::size_t maxStepsPerConnection = 16;

} // namespace

template <class Programs>
void Observer::Optional<Programs>::keep(bool needed, const Note& loss) {
    if (!needed) {
        programs.reset();
        whyNot.reset();
    } else if (!programs && !whyNot) {
        try {
            programs.emplace();
        } catch (const Error& error) {
            whyNot = {loss.id, fmt::format("{}, because {}.", loss.summary, error.what()),
                      loss.fix};
            spdlog::warn("{}", whyNot->summary);
        }
    }
}

Observer::Observer(EventLoop& loop, Bus& bus, Path intruderFile)
    : subscribers_(
          bus, [this] { return status(); }, [this] { return intruders_.report(); }),
      timer_(loop.addTimer([this] { tick(); })), intruderFile_(std::move(intruderFile)) {
    try {
        intruders_ = IntruderLog::load(intruderFile_);
    } catch (const Error& error) {
        spdlog::warn("{} The list of intruders starts empty.", error.what());
    }
}

void Observer::check(const Caller& caller, const Interest& interest) const {
    Machine::read().requireOnline(interest.cpus);
    if (interest.workload != 0) {
        Viewer(caller.uid).requireVisible(interest.workload);
        requireProcess(interest.workload);
    }
    subscribers_.requireRoom(caller, interest);
}

void Observer::subscribe(const Caller& caller, const Interest& interest,
                         std::function<void(const Result<>&)> done) {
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

void Observer::beginChange(bool willProtect) {
    collectIntruders();
    ++changes_;
    protectsUnderWay_ += willProtect ? 1 : 0;
    reconfigure();
}

void Observer::endChange(Protections protections, const std::vector<Intruder>& evicted,
                         bool wasProtect) {
    --changes_;
    protectsUnderWay_ -= wasProtect ? 1 : 0;
    if (wasProtect && protections_.empty() && !protections.empty()) {
        intruders_.clear();
    }
    protections_ = std::move(protections);
    for (const Intruder& intruder : evicted) {
        intruders_.add(intruder);
    }
    collectIntruders();
    reconfigure();
    checkStatus(false);
}

void Observer::reconfigure() {
    const auto interests = subscribers_.interests();
    CpuSet watched;
    for (const Interest& interest : interests) {
        watched = watched | interest.cpus;
    }
    partitions_ = findPartitions();
    placement_.keepOff(watched);

    const bool protecting = !protections_.empty() || protectsUnderWay_ > 0;
    monitor_.keep(protecting || !watched.empty(),
                  {feature::monitor, "Time cannot be measured",
                   "Use a distribution's kernel, 6.1 or later, outside any container."});
    shield_.keep(protecting, {feature::shield, "Intruders cannot be listed",
                              "Protection holds all the same: the kernel enforces it."});
    if (monitor_.programs) {
        monitor_.programs->configure(interests, partitions_);
    }
    if (shield_.programs) {
        shield_.programs->setCpus(cpusOf(protections_), Machine::read().online);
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
        const auto reading = monitor->read();
        subscribers_.sendSamples(
            [&](const Interest& interest) { return monitor->view(reading, interest); });
    }
}

void Observer::collectIntruders() {
    if (shield_.programs) {
        Shield::Harvest harvest = shield_.programs->collect();
        intruders_.count(harvest.requestsForAllCpus, harvest.lostEvents);
        for (Attempt& attempt : harvest.attempts) {
            if (const auto outcome = settle(attempt)) {
                attempt.intruder.outcome = *outcome;
                intruders_.add(std::move(attempt.intruder));
            }
        }
    }
    if (const auto news = intruders_.takeNews()) {
        intrudersUnsaved_ = true;
        subscribers_.sendIntruders(*news);
    }
}

/// Empty if it was no intrusion. A target that did get in, through a broken partition, is moved
/// off.
std::optional<Outcome> Observer::settle(Attempt& attempt) const {
    Intruder& intruder = attempt.intruder;
    CpuSet forbidden = cpusOf(protections_);
    for (const Partition& partition : partitions_) {
        if (partition.id == attempt.targetPartitionId) {
            forbidden = forbidden - partition.requested; // A workload may pin itself.
        }
    }
    if (!intruder.asked.intersects(forbidden)) {
        return std::nullopt;
    }
    if (!attempt.succeeded) {
        return Outcome::Refused;
    }
    if (!intruder.granted.intersects(forbidden)) {
        return Outcome::Trimmed;
    }
    if (changes_ > 0) { // The CPUs are probably being released.
        return std::nullopt;
    }
    const CpuSet rest = intruder.granted - forbidden;
    const CpuSet refuge = rest.empty() ? affinityOf(1).value_or(CpuSet{}) - forbidden : rest;
    const auto owner = TaskOwner::read(intruder.targetTid);
    if (owner && owner->pid == intruder.targetPid &&
        affinityOf(intruder.targetTid) == intruder.granted &&
        setAffinity(intruder.targetTid, refuge)) {
        intruder.granted = refuge;
        return Outcome::Evicted;
    }
    return std::nullopt; // It has ended or moved on; the status says that the partition is broken.
}

void Observer::checkStatus(bool lookForStrays) {
    if (lookForStrays && !subscribers_.empty() && !protections_.empty()) {
        stray_ = findStray(cpusOf(protections_));
    }
    std::string fingerprint = statusFingerprint(protections_) + stray_.value_or("");
    if (fingerprint != fingerprint_) {
        fingerprint_ = std::move(fingerprint);
        if (!subscribers_.empty()) {
            subscribers_.sendStatus(status());
        }
    }
}

Status Observer::status() const {
    Status status = readStatus(protections_);
    const auto& monitorGap =
        monitor_.programs ? monitor_.programs->missingSources() : monitor_.whyNot;
    for (const auto& why : {monitorGap, shield_.whyNot}) {
        if (why) {
            status.unavailable.push_back(*why);
        }
    }
    return status;
}

IntruderReport Observer::intruders() {
    collectIntruders();
    IntruderReport report = intruders_.report();
    report.whyUnavailable = shield_.whyNot ? shield_.whyNot->text() : "";
    return report;
}

void Observer::saveIntruders() {
    if (std::exchange(intrudersUnsaved_, false)) {
        intruders_.save(intruderFile_);
    }
}

} // namespace coreshield
