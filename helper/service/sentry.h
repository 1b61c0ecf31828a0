#pragma once

#include "helper/ebpf/loaded.h"
#include "helper/ebpf/redirect.h"
#include "helper/protection/protector.h"
#include "helper/service/event_loop.h"
#include "helper/service/intruder_log.h"

#include <list>

namespace coreshield {

/// Runs the shield, the guard and the redirect, and keeps the list of intruders.
class Sentry {
public:
    /// `onMoves` is called as soon as there is work for handleMoves().
    Sentry(EventLoop& loop, const Journal& journal, Path intruderFile,
           std::function<void()> onMoves);

    /// Attaches or detaches as `isNeeded` says, and tells the programs what the journal does.
    void aim(bool isNeeded, const std::list<ProtectRequest>& underWay);
    /// Throws if a request that is under way needs a program that the kernel has refused.
    void require(const ProtectRequest& request) const;

    /// Takes the attempts into the list.
    void collect();
    /// Trims the masks that reach too far. It waits while the journal may be `outOfDate`. Returns
    /// whether upkeep is needed.
    bool handleMoves(bool outOfDate);
    Sightings takeSightings();

    /// Whether every way in is either refused or noticed at once.
    bool seesAll() const { return !whyNoGuard(); }
    std::vector<Note> unavailable() const;

    IntruderLog& log() { return log_; }
    IntruderReport report() const;
    std::optional<IntruderReport> takeNews();
    void save();

private:
    std::optional<std::string> whyNoGuard() const;
    std::optional<Outcome> settle(Attempt& attempt) const;
    /// Returns whether that has dealt with it.
    bool trim(Pid tid, bool hasAsked);

    EventLoop& loop_;
    const Journal& journal_;
    std::function<void()> onMoves_;
    Path intruderFile_;
    IntruderLog log_;
    bool unsaved_ = false;
    Loaded<Shield> shield_;
    Loaded<Redirect> redirect_;
    std::unique_ptr<EventLoop::Source> movesSource_;
    Moves waiting_;
    Sightings sightings_;
};

} // namespace coreshield
