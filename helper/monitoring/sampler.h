#pragma once

#include "helper/deadlines/deadline_sampler.h"
#include "helper/monitoring/subscribers.h"
#include "helper/monitoring/vm_sampler.h"
#include "helper/protection/protection_queue.h"
#include "system/self_placement.h"

namespace coreshield {

/// Keeps the monitor attached while it is needed, and sends each subscriber its samples.
class Sampler {
public:
    /// It starts `timer` when there is work. Whoever owns that calls tick().
    Sampler(Subscribers& subscribers, const ProtectionQueue& queue, EventLoop::Source& timer,
            std::uint32_t ringKib)
        : subscribers_(subscribers), queue_(queue), timer_(timer), ringKib_(ringKib) {}

    /// Throws if the subscription cannot be had. Changes nothing.
    void check(const Caller& caller, const Subscription& subscription) const;
    /// Both take effect, and call `done`, right after the next sample. Samples cut at moments of a
    /// watcher's choosing would be a timeline, fine enough to show keystrokes.
    void subscribe(const Caller& caller, const Subscription& subscription,
                   std::function<void(const Result<>&)> done);
    void unsubscribe(const std::string& busName, std::function<void()> done);
    /// For a client that has left the bus.
    void forget(const std::string& busName);

    /// Puts the helper on the CPUs that are neither watched nor protected. Call it before any
    /// program is attached or detached.
    void placeHelper() const;
    void reconfigure();
    void tick();
    std::vector<Note> unavailable() const;
    /// What the kernel has refused of the programs that are loaded now.
    std::vector<Note> refusals() const;
    /// The same of programs that are loaded only for this. It blocks, and any thread may call it.
    static std::vector<Note> tryPrograms();
    /// What has attached programs since the last call, and so interrupted the CPUs.
    std::vector<const char*> takeDisturbances() { return std::exchange(disturbances_, {}); }
    bool isIdle() const { return subscribers_.empty() && afterNextSample_.empty(); }

private:
    void afterNextSample(const std::string& busName, std::function<void()> step);
    void onSubscriptionsChanged();
    void sendSamples();

    Subscribers& subscribers_;
    const ProtectionQueue& queue_;
    EventLoop::Source& timer_;
    std::uint32_t ringKib_;
    std::multimap<std::string, std::function<void()>> afterNextSample_; // By bus name.
    Loaded<Monitor> monitor_;
    DeadlineSampler deadlines_;
    VmSampler vms_;
    SelfPlacement placement_;
    std::vector<const char*> disturbances_;
};

} // namespace coreshield
