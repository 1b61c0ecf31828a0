#include "helper/deadlines/thread_history.h"

namespace coreshield {
namespace {

using Doing = Activity::Kind;

Doing runnableOrThrottled(const cs_wait& wait) {
    return (wait.flags & CS_WAIT_THROTTLED) != 0 ? Doing::Throttled : Doing::Runnable;
}

} // namespace

void ThreadHistory::begin(std::uint64_t ns, const Activity& activity) {
    past_.add({sinceNs_, ns}, now_);
    sinceNs_ = std::max(sinceNs_, ns);
    now_ = activity;
}

std::optional<Interval> ThreadHistory::endCycle(std::uint64_t ns) {
    const auto startNs = std::exchange(cycleStartNs_, std::nullopt);
    hasLooped_ = hasLooped_ || startNs;
    return startNs ? std::optional(Interval{*startNs, std::max(*startNs, ns)}) : std::nullopt;
}

bool ThreadHistory::isOffCpu() const {
    return now_.kind == Doing::Blocked || now_.kind == Doing::Asleep;
}

bool ThreadHistory::isSettled() const {
    return now_.kind != Doing::Blocked || !wait_.canBeOwn();
}

void ThreadHistory::assumeRunning(Cpu cpu) {
    if (now_.kind == Doing::Unknown && !hasEnded) {
        now_ = {.kind = Doing::Running, .cpu = cpu};
        actor.cpu = cpu;
    }
}

std::optional<Interval> ThreadHistory::leaveCpu(const cs_cycle_event& event) {
    const std::uint64_t ns = event.monotonic_ns;
    assumeRunning(event.cpu);
    if (event.wait.state == 0) {
        begin(ns, {.kind = runnableOrThrottled(event.wait), .cpu = event.cpu});
        return std::nullopt;
    }
    wait_ = WaitKind::of(event.wait);
    const bool isOwn = ownWait_.is(wait_);
    begin(ns, {isOwn ? Doing::Asleep : Doing::Blocked, wait_.what, event.cpu});
    return isOwn ? endCycle(ns) : std::nullopt;
}

void ThreadHistory::beginCycle(const cs_cycle_event& wakeUp) {
    const std::uint64_t ns = wakeUp.monotonic_ns;
    const std::uint64_t dueNs = wakeUp.since_ns != 0 ? wakeUp.since_ns : ns;
    cycleStartNs_ = lastStartNs_ = std::clamp(dueNs, std::min(lastStartNs_, ns), ns);
    firstRunNs_ = now_.kind == Doing::Running ? ns : 0;
    wakeCpu_ = wakeUp.actors[0].cpu;
}

/// A thread can be woken before it has left the CPU, as when its timer is due already. It has then
/// slept for no time.
std::optional<Interval> ThreadHistory::wake(const cs_cycle_event& event) {
    const std::uint64_t ns = event.monotonic_ns;
    const bool byTimer = event.since_ns != 0;
    const bool wasOffCpu = isOffCpu() || now_.kind == Doing::Unknown;
    wasWokenOnCpu_ = !wasOffCpu;
    WaitKind wait = isOffCpu() ? wait_ : WaitKind::of(event.wait);
    if (!isOffCpu() && byTimer && event.wait.state == 0) { // It has not marked itself as asleep.
        cs_wait asleep = event.wait;
        asleep.state = 1;
        wait = WaitKind::of(asleep);
    }
    const bool wasOwn = ownWait_.is(wait);
    if (wait.canBeOwn()) {
        ownWait_.learn(wait, byTimer);
    }

    std::optional<Interval> ended;
    if (ownWait_.is(wait)) {
        // Until now another wait was its own, and what seemed a cycle was none.
        ended = wasOwn && !wasOffCpu ? endCycle(ns) : std::nullopt;
        cycleStartNs_.reset();
        if (byTimer || !wait.isSleep()) { // Or a signal has cut the sleep short.
            beginCycle(event);
        }
    }
    // A wait for a mutex that has taken most of a cycle is no part of a program's ending.
    if (isOffCpu() && wait.what == WaitKind::For::Lock && cycleStartNs_ &&
        ns + *cycleStartNs_ > 2 * sinceNs_) {
        firstRunNs_ = 0;
    }
    if (wasOffCpu) {
        const bool wasIdle =
            ownWait_.is(wait) || now_.kind != Doing::Blocked || (wait.canBeOwn() && !cycleStartNs_);
        now_ = {wasIdle ? Doing::Asleep : Doing::Blocked, wait.what, event.cpu, event.actors[1],
                byTimer ? Interval{event.since_ns, event.since_ns + event.amount_ns} : Interval{}};
        begin(ns, {.kind = runnableOrThrottled(event.wait), .cpu = event.actors[0].cpu});
    }
    return ended;
}

/// The wake-up can have come an instant before it left the CPU, and then no other follows: it has
/// been ready ever since. If there was none at all, that event was lost.
void ThreadHistory::getCpu(const cs_cycle_event& event) {
    const bool wasReady = std::exchange(wasWokenOnCpu_, false) && isOffCpu();
    if (now_.kind == Doing::Asleep && !cycleStartNs_) {
        cycleStartNs_ = lastStartNs_ = wasReady ? sinceNs_ : event.monotonic_ns;
        firstRunNs_ = 0;
        wakeCpu_ = event.cpu;
    }
    if (wasReady) {
        now_ = {.kind = Doing::Runnable, .cpu = event.cpu};
    }
    firstRunNs_ = firstRunNs_ == 0 ? event.monotonic_ns : firstRunNs_;
    begin(event.monotonic_ns, {.kind = Doing::Running, .cpu = event.cpu});
}

void ThreadHistory::move(std::uint64_t ns, Cpu cpu) {
    if (now_.kind == Doing::Runnable || now_.kind == Doing::Throttled) {
        begin(ns, {.kind = now_.kind, .cpu = cpu});
    }
}

/// No sleep tells the last cycle's work from the program's ending, so only its wake-up counts.
/// A thread that woke once and then ran to its end had no loop.
std::optional<Interval> ThreadHistory::endProgram() {
    ownWait_ = {};
    const bool wasLoop = hasLooped_;
    const auto last = endCycle(firstRunNs_);
    hasLooped_ = false;
    return wasLoop ? last : std::nullopt;
}

std::optional<Interval> ThreadHistory::exit(std::uint64_t ns) {
    assumeRunning(actor.cpu);
    begin(ns, {});
    hasEnded = true;
    return endProgram();
}

void ThreadHistory::forgetBefore(std::uint64_t ns) {
    past_.forgetBefore(ns);
    faults.forgetBefore(ns);
}

} // namespace coreshield
