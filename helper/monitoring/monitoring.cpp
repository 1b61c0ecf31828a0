#include "helper/monitoring/monitoring.h"

#include "base/rows.h"

namespace coreshield {

Monitoring::Monitoring(EventLoop& loop, Bus& bus, ProtectionQueue& queue,
                       StarvationWatch& starvation, Path intruderFile, std::uint32_t ringKib,
                       StatusPublisher::Notes ruleProblems)
    : queue_(queue), starvation_(starvation), timer_(loop.addTimer([this] { tick(); })),
      subscribers_(
          bus, [this] { return status(); }, [this] { return intruders_.report(); }),
      sampler_(subscribers_, queue, timer_, ringKib),
      intruders_(loop, queue, std::move(intruderFile)),
      publisher_(subscribers_, queue, intruders_, [this, ruleProblems = std::move(ruleProblems)] {
          std::vector<Note> notes = sampler_.unavailable();
          append(notes, intruders_.unavailable());
          append(notes, ruleProblems());
          return notes;
      }) {}

void Monitoring::reconfigure() {
    starvation_.watch(queue_.foreseenCpus());
    // Detaching takes seconds, in which a released real-time task can take the helper's only CPU.
    sampler_.placeHelper();
    intruders_.reconfigure();
    sampler_.reconfigure();
}

GuardReport Monitoring::onJobQueued() {
    collectIntruders();
    return intruders_.takeGuardReport();
}

void Monitoring::onJobEnding(bool isFresh) {
    if (isFresh) {
        intruders_.log().clear();
        publisher_.clearEvents();
    }
    collectIntruders(); // They were made against the protections as they were.
}

void Monitoring::onJobEnded(News news, bool hasChanged) {
    for (Intruder& intruder : news.evicted) {
        intruders_.log().add(std::move(intruder));
    }
    for (const Pid pid : news.admitted) {
        intruders_.log().pardon(pid);
    }
    publisher_.addEvents(std::move(news.events));
    if (hasChanged) {
        reconfigure();
    }
    intruders_.trimMasks();
    if (hasChanged) {
        publisher_.publishIfChanged();
    }
}

void Monitoring::tick() {
    constexpr auto ticksPerSecond = std::chrono::seconds(1) / samplePeriod;
    timer_.start(samplePeriod);
    sampler_.tick();
    for (const char* what : sampler_.takeDisturbances()) {
        tellOfOwnNoise(what);
    }
    publisher_.addEvents(starvation_.takeEvents());
    collectIntruders();
    const bool isFifthSecond = ++ticks_ % (5 * ticksPerSecond) == 0;
    if (ticks_ % ticksPerSecond == 0 && !queue_.isOutOfDate()) {
        publisher_.publishIfChanged();
    }
    if (isIdle()) {
        timer_.stop();
    }
    if (isFifthSecond) {
        saveIntruders();
    }
}

void Monitoring::collectIntruders() {
    if (const auto news = intruders_.collect()) {
        subscribers_.sendIntruders(*news);
    }
}

void Monitoring::tellOfOwnNoise(std::string_view what) {
    if (const CpuSet cpus = cpusOf(queue_.journal().protections); !cpus.empty()) {
        News news;
        news.tell("own-noise",
                  fmt::format("{} interrupts {} a few times. That noise is Core Shield's own.",
                              what, cpus.label()));
        publisher_.addEvents(std::move(news.events));
    }
}

void Monitoring::tryFeatures(std::function<void(const FeatureTrial&)> done) {
    const auto trial = std::make_shared<FeatureTrial>();
    if (queue_.needsPrograms()) {
        trial->unavailable = sampler_.refusals();
        append(trial->unavailable, intruders_.unavailable());
        done(*trial);
        return;
    }
    if (hasPassedTrial_) {
        done(*trial);
        return;
    }
    awaitingTrial_.push_back(std::move(done));
    if (awaitingTrial_.size() > 1) { // Anyone may ask, so all share one place in the queue.
        return;
    }
    queue_.runAside(
        [trial] {
            trial->unavailable = Sampler::tryPrograms();
            append(trial->unavailable, IntruderMonitor::tryPrograms());
        },
        [this, trial](const Result<>& outcome) {
            if (!outcome.ok()) {
                trial->unavailable.push_back({feature::monitor, outcome.message()});
            }
            hasPassedTrial_ = trial->unavailable.empty();
            for (const auto& reply : std::exchange(awaitingTrial_, {})) {
                reply(*trial);
            }
        });
}

IntruderReport Monitoring::intruders() {
    collectIntruders();
    return intruders_.report();
}

} // namespace coreshield
