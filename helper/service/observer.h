#pragma once

#include "common/kernel/affinity.h"
#include "helper/protection/findings.h"
#include "helper/service/event_loop.h"
#include "helper/service/sentry.h"
#include "helper/service/subscribers.h"
#include "helper/service/vm_view.h"

namespace coreshield {

/// Keeps the eBPF programs attached while they are needed, and tells subscribers what they see.
class Observer {
public:
    /// The state that a job of the worker has left.
    struct Aftermath {
        Journal journal; // Of its ledgers, only who is pinned to one CPU.
        Health health;
        News news;
        std::uint64_t disturbances = 0;
    };
    using Ticket = std::list<ProtectRequest>::const_iterator;

    Observer(EventLoop& loop, Bus& bus, Path intruderFile, std::uint32_t ringKib);

    /// Throws if the subscription cannot be had. Changes nothing.
    void check(const Caller& caller, const Interest& interest) const;
    /// Both take effect, and call `done`, right after the next sample. Samples cut at moments of a
    /// watcher's choosing would be a timeline, fine enough to show keystrokes.
    void subscribe(const Caller& caller, const Interest& interest,
                   std::function<void(const Result<>&)> done);
    void unsubscribe(const std::string& busName, std::function<void()> done);
    /// For a client that has left the bus.
    void forget(const std::string& busName);

    /// These bracket a request to protect. Attaching interrupts every CPU, so `prepare` does it
    /// before the cores are taken. It throws if the request needs a program that cannot be had.
    Ticket prepare(const ProtectRequest& request);
    void finish(Ticket ticket);
    /// Keeps the programs attached, for a protection that a rule may make at any moment.
    void standBy(bool wanted);
    /// These bracket each job of the worker.
    Sightings beginJob();
    void endJob(Aftermath aftermath);
    /// `count` gives the worker's own number of disturbances, at this moment.
    void compareWith(std::function<std::uint64_t()> count) {
        countDisturbances_ = std::move(count);
    }
    /// `alarm` is called when a task may have got onto a protected CPU unseen.
    void onAlarm(std::function<void()> alarm) { alarm_ = std::move(alarm); }

    void noteAdmitted(Pid tid) {
        sentry_.log().pardon(TaskOwner::read(tid).value_or(TaskOwner{tid}).pid);
    }
    void noteRules(std::vector<Note> problems) { ruleProblems_ = std::move(problems); }

    const Subscribers& subscribers() const { return subscribers_; }
    const Journal& journal() const { return journal_; }
    bool seesAll() const { return sentry_.seesAll(); }
    Status status() const;
    IntruderReport intruders();
    bool isIdle() const {
        return subscribers_.empty() && afterNextSample_.empty() && !journal_.isActive() &&
               jobs_ == 0;
    }
    void saveIntruders() { sentry_.save(); }

private:
    void afterNextSample(const std::string& busName, std::function<void()> step);
    void reconfigure();
    void tick();
    void sendSamples();
    void collectIntruders();
    void handleMoves();
    bool isOutOfDate() const { return countDisturbances_() != disturbances_; }
    void checkStatus(bool lookForStrays);

    Subscribers subscribers_;
    std::multimap<std::string, std::function<void()>> afterNextSample_; // By bus name.
    EventLoop::Source& timer_;
    std::uint32_t ringKib_;
    Loaded<Monitor> monitor_;
    VmView vms_;
    Journal journal_;
    Sentry sentry_;
    SelfPlacement placement_;
    Health health_;
    std::vector<Event> events_;
    std::vector<Note> ruleProblems_;
    std::list<ProtectRequest> protectsUnderWay_;
    bool isStandingBy_ = false;
    unsigned jobs_ = 0;
    std::uint64_t disturbances_ = 0;
    std::function<std::uint64_t()> countDisturbances_;
    mutable Status lastStatus_; // Since the last job.
    std::function<void()> alarm_;
    std::string fingerprint_;
    std::optional<std::string> stray_;
    std::uint64_t ticks_ = 0;
};

} // namespace coreshield
