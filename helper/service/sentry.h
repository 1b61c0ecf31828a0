#pragma once

#include "common/kernel/partition.h"
#include "helper/ebpf/loaded.h"
#include "helper/ebpf/redirect.h"
#include "helper/protection/plans.h"
#include "helper/service/intruder_log.h"

#include <list>

namespace coreshield {

/// Runs the shield, the guard and the redirect, and keeps the list of intruders.
class Sentry {
public:
    explicit Sentry(Path intruderFile);

    /// Attaches or detaches as needed, and arms the guard wherever no partition holds.
    void aim(const Protections& protections, const std::list<ProtectRequest>& underWay,
             std::vector<Partition> partitions);
    /// Throws if a request that is under way needs a program that the kernel has refused.
    void require(const ProtectRequest& request) const;

    /// Takes in the attempts, and evicts any that got in, unless CPUs may be `changingHands`.
    /// Returns whether a task may have got in unseen.
    bool collect(bool changingHands);

    const CpuSet& guarded() const { return guarded_; }
    /// Whether every way in is either refused or noticed at once.
    bool seesAll() const { return !whyNoGuard(); }
    std::vector<Note> unavailable() const;

    IntruderLog& log() { return log_; }
    IntruderReport report() const;
    std::optional<IntruderReport> takeNews();
    void save();

private:
    std::optional<std::string> whyNoGuard() const;
    std::optional<Outcome> settle(Attempt& attempt, bool changingHands) const;

    Path intruderFile_;
    IntruderLog log_;
    bool unsaved_ = false;
    Loaded<Shield> shield_;
    Loaded<Redirect> redirect_;
    CpuSet reserved_;
    CpuSet guarded_;
    std::vector<Partition> partitions_;
};

} // namespace coreshield
