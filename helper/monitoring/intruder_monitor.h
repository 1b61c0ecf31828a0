#pragma once

#include "helper/ebpf/loaded.h"
#include "helper/ebpf/redirect.h"
#include "helper/monitoring/intruder_log.h"
#include "helper/protection/protection_queue.h"

namespace coreshield {

/// Runs the shield, the guard and the redirect, and keeps the list of intruders.
class IntruderMonitor {
public:
    IntruderMonitor(EventLoop& loop, ProtectionQueue& queue, Path intruderFile);

    /// Attaches or detaches the programs as the queue needs them, and tells them what it holds.
    void reconfigure();
    /// Throws if a request that is under way needs a program that the kernel has refused.
    void require(const ProtectRequest& request) const;

    /// Takes the attempts into the list, and returns what has changed there.
    std::optional<IntruderReport> collect();
    /// Trims the masks that reach too far, unless the queue's journal is out of date. It calls the
    /// reconciler for what is left.
    void trimMasks();
    GuardReport takeGuardReport();

    /// Whether every way in is either refused or noticed at once.
    bool seesAll() const { return !whyNoGuard(); }
    std::vector<Note> unavailable() const;
    /// What the kernel refuses of a shield that is loaded only for this, and guards no CPU. It
    /// blocks, and any thread may call it.
    static std::vector<Note> tryPrograms();

    IntruderLog& log() { return log_; }
    IntruderReport report() const;

    void save();

private:
    std::optional<std::string> whyNoGuard() const;
    void collectEvents();
    std::optional<Outcome> settle(Attempt& attempt) const;
    /// Returns whether that has dealt with it.
    bool trim(Pid tid, bool hasAsked);

    EventLoop& loop_;
    ProtectionQueue& queue_;
    const Journal& journal_ = queue_.journal();
    Path intruderFile_;
    IntruderLog log_;
    bool unsaved_ = false;
    Loaded<Shield> shield_;
    Loaded<Redirect> redirect_;
    std::unique_ptr<EventLoop::Source> eventSource_;
    AffinityEvents waiting_;
    GuardReport guardReport_;
};

} // namespace coreshield
