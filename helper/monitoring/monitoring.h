#pragma once

#include "helper/monitoring/sampler.h"
#include "helper/monitoring/status_publisher.h"
#include "helper/protection/starvation_watch.h"
#include "model/platform_facts.h"

namespace coreshield {

/// Runs the sampler, the intruder monitor and the status publisher: ten times a second, and around
/// each job of the queue.
class Monitoring final : public ProtectionQueue::Listener {
public:
    Monitoring(EventLoop& loop, Bus& bus, ProtectionQueue& queue, StarvationWatch& starvation,
               Path intruderFile, std::uint32_t ringKib, StatusPublisher::Notes ruleProblems);

    Sampler& sampler() { return sampler_; }
    const Subscribers& subscribers() const { return subscribers_; }
    Status status() { return publisher_.status(); }
    IntruderReport intruders();
    void saveIntruders() { intruders_.save(); }
    /// Attaches the programs for a moment, unless protection has them attached already or
    /// they have all loaded before.
    void tryFeatures(std::function<void(const FeatureTrial&)> done);
    /// For what has interrupted every CPU. It is news only if one is protected.
    void tellOfOwnNoise(std::string_view what);
    bool isIdle() const { return sampler_.isIdle() && queue_.isIdle() && awaitingTrial_.empty(); }

private:
    void reconfigure() override;
    void require(const ProtectRequest& request) const override { intruders_.require(request); }
    GuardReport onJobQueued() override;
    void onJobEnding(bool isFresh) override;
    void onJobEnded(News news, bool hasChanged) override;
    void tick();
    void collectIntruders();

    ProtectionQueue& queue_;
    StarvationWatch& starvation_;
    EventLoop::Source& timer_;
    Subscribers subscribers_;
    Sampler sampler_;
    IntruderMonitor intruders_;
    StatusPublisher publisher_;
    std::vector<std::function<void(const FeatureTrial&)>> awaitingTrial_;
    bool hasPassedTrial_ = false; // A refusal is tried again, as its cause may have been removed.
    std::uint64_t ticks_ = 0;
};

} // namespace coreshield
