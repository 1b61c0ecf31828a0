#include "helper/monitoring/sampler.h"

#include "base/clock.h"
#include "base/rows.h"
#include "system/machine.h"

#include <malloc.h>

namespace coreshield {
namespace {

constexpr std::size_t maxStepsPerConnection = 16;

Admitted admittedIn(const Journal& journal) {
    Admitted admitted;
    for (const Protection& protection : journal.protections) {
        const std::uint64_t id = cgroupId(protection.slice);
        for (const Cpu cpu : protection.cpus.list()) {
            admitted.protections[cpu] = id;
        }
    }
    for (const Workload& workload : journal.workloads) {
        admitted.admissions[workload.cgroupId] = {workload.cgroup, workload.cpus,
                                                  workload.process.pid};
    }
    return admitted;
}

/// A command under a budget has not started yet.
bool disturbsAWorkload(const Admitted& admitted, const std::vector<Subscription>& subscriptions) {
    return std::ranges::any_of(admitted.admissions, [&](const auto& each) {
        return std::ranges::none_of(subscriptions, [&](const Subscription& subscription) {
            return subscription.picked() == 0 && subscription.workload != 0 &&
                   subscription.workload == each.second.pid;
        });
    });
}

void keepMonitor(Loaded<Monitor>& monitor, bool needed, std::uint32_t ringKib) {
    monitor.keep(needed,
                 {feature::monitor, "Time cannot be measured",
                  "Use a distribution's kernel, 6.1 or later, outside any container."},
                 ringKib);
}

std::vector<Note> refusalsOf(const Loaded<Monitor>& monitor) {
    return monitor.programs ? monitor.programs->refusals() : present({monitor.whyNot});
}

} // namespace

void Sampler::check(const Caller& caller, const Subscription& subscription) const {
    // One that goes offline stays watched.
    Machine::read().requireOnline(subscription.cpus -
                                  subscribers_.subscriptionOf(caller.busName).cpus);
    if (subscription.workload != 0) {
        Redactor(caller.uid).requireVisible(subscription.workload);
        requireProcess(subscription.workload);
    }
    if (const CycleOptions* cycles = subscription.cycles()) {
        for (const Pid pid : cycles->morePids) {
            Redactor(caller.uid).requireVisible(pid);
        }
    }
    subscribers_.requireRoom(caller, subscription);
}

void Sampler::subscribe(const Caller& caller, const Subscription& subscription,
                        std::function<void(const Result<>&)> done) {
    if (subscription.trace && monitor_.programs) {
        monitor_.programs->prepareToTrace(subscription.cpus);
    }
    afterNextSample(caller.busName, [=, this, done = std::move(done)] {
        const auto outcome = attempt([&] {
            check(caller, subscription);
            subscribers_.add(caller, subscription);
            onSubscriptionsChanged();
        });
        done(outcome);
        if (outcome.ok()) {
            subscribers_.greet(caller.busName);
        }
    });
}

void Sampler::unsubscribe(const std::string& busName, std::function<void()> done) {
    if (!subscribers_.contains(busName) && !afterNextSample_.contains(busName)) {
        done();
        return;
    }
    afterNextSample(busName, [=, this, done = std::move(done)] {
        subscribers_.remove(busName);
        done(); // First, since detaching can wait for a CPU that a real-time task holds.
        onSubscriptionsChanged();
    });
}

void Sampler::forget(const std::string& busName) {
    if (afterNextSample_.erase(busName) > 0 || subscribers_.contains(busName)) {
        subscribers_.remove(busName);
        onSubscriptionsChanged();
    }
}

void Sampler::afterNextSample(const std::string& busName, std::function<void()> step) {
    if (afterNextSample_.count(busName) >= maxStepsPerConnection) {
        throw Error(ErrorKind::LimitExceeded,
                    "Too many changes of subscription are waiting. Wait for their replies.");
    }
    afterNextSample_.emplace(busName, std::move(step));
    if (!timer_.isRunning()) {
        timer_.start({});
    }
}

void Sampler::placeHelper() const {
    placement_.keepOff(cpusOf(subscribers_.subscriptions()));
}

void Sampler::onSubscriptionsChanged() {
    placeHelper();
    reconfigure();
}

void Sampler::reconfigure() {
    const auto subscriptions = subscribers_.subscriptions();
    const CpuSet watched = cpusOf(subscriptions);

    const bool protecting = queue_.needsPrograms();
    keepMonitor(monitor_, protecting || !watched.empty(), ringKib_);
    if (vms_.configure(subscriptions, protecting) && !queue_.journal().protections.empty()) {
        disturbances_.push_back("Beginning to count VM exits");
    }
    const Admitted admitted = admittedIn(queue_.journal());
    Monitor* monitor = monitor_.programs ? &*monitor_.programs : nullptr;
    if (monitor != nullptr) {
        monitor->configure(subscriptions, admitted, protecting);
    }
    if (deadlines_.configure(monitor, subscriptions, admitted, protecting) &&
        disturbsAWorkload(admitted, subscriptions)) {
        disturbances_.push_back("Beginning to follow cycles");
    }

    if (!timer_.isRunning()) {
        timer_.start(samplePeriod);
    }
    // What a job or a subscriber has freed lies between blocks in use, where the heap would keep
    // it.
    malloc_trim(0);
}

void Sampler::tick() {
    const auto sent = attempt([this] { sendSamples(); });
    for (const auto& [busName, step] : std::exchange(afterNextSample_, {})) {
        step();
    }
    sent.value();
}

void Sampler::sendSamples() {
    if (auto& monitor = monitor_.programs) {
        const auto reading = monitor->read(!afterNextSample_.empty());
        vms_.read();
        std::vector<Subscription> ending;
        ending.reserve(afterNextSample_.size());
        for (const auto& [busName, step] : afterNextSample_) {
            ending.push_back(subscribers_.subscriptionOf(busName));
        }
        deadlines_.read(*monitor, reading, ending);
        subscribers_.sendSamples([&](const Subscription& subscription) {
            Sample sample = monitor->view(reading, subscription);
            vms_.addTo(sample, subscription);
            deadlines_.addTo(sample, subscription);
            return sample;
        });
    }
}

std::vector<Note> Sampler::refusals() const {
    return refusalsOf(monitor_);
}

std::vector<Note> Sampler::tryPrograms() {
    Loaded<Monitor> monitor;
    keepMonitor(monitor, true, Tracer::usualRingKib);
    if (monitor.programs) {
        monitor.programs->prepareToTrace({});
    }
    return refusalsOf(monitor);
}

std::vector<Note> Sampler::unavailable() const {
    auto notes = monitor_.programs ? monitor_.programs->shortcomings() : std::vector<Note>{};
    append(notes, present({monitor_.whyNot, vms_.whyNoExits()}));
    append(notes, deadlines_.shortcomings());
    return notes;
}

} // namespace coreshield
