#pragma once

#include "base/cpu_set.h"
#include "helper/deadlines/spans.h"
#include "helper/deadlines/wait_kind.h"

#include <optional>

namespace coreshield {

/// What a thread does for a while.
struct Activity {
    enum class Kind { Unknown, Running, Runnable, Throttled, Blocked, Asleep };

    Kind kind = Kind::Unknown;
    WaitKind::For wait = WaitKind::For::Device; // If it is blocked or asleep.
    Cpu cpu = 0;
    cs_actor waker{}; // What ran where it was woken, and so perhaps no cause.
    Interval timer;   // If one woke it: from when that was due, to the end of its slack.
};

/// What a thread has lately done, and where its cycles begin and end.
class ThreadHistory {
public:
    /// Nothing is known from before `sinceNs`.
    explicit ThreadHistory(std::uint64_t sinceNs) : sinceNs_(sinceNs) {}

    /// These take events in the order of time. Some give the cycle that has ended.
    std::optional<Interval> leaveCpu(const cs_cycle_event& event);
    std::optional<Interval> wake(const cs_cycle_event& event);
    std::optional<Interval> endProgram();
    std::optional<Interval> exit(std::uint64_t ns);
    void getCpu(const cs_cycle_event& event);
    void move(std::uint64_t ns, Cpu cpu);
    /// For one that has been running since before the first event.
    void assumeRunning(Cpu cpu);

    /// As Spans::divide, and with what it does now as the last span.
    void divide(Interval time, const auto& inside, const auto& outside) const {
        past_.divide(
            time,
            [&](Interval piece, const auto& span) { inside(piece, span.value, span.time.fromNs); },
            [&](Interval piece) {
                piece.fromNs >= sinceNs_ ? inside(piece, now_, sinceNs_) : outside(piece);
            });
    }

    const Activity& now() const { return now_; }
    /// Whether it is known yet if the present wait is its own.
    bool isSettled() const;
    std::uint64_t sinceNs() const { return sinceNs_; }
    /// Empty between cycles.
    std::optional<std::uint64_t> cycleStartNs() const { return cycleStartNs_; }
    /// Where the latest cycle began.
    Cpu wakeCpu() const { return wakeCpu_; }
    const OwnWait& ownWait() const { return ownWait_; }
    void forgetBefore(std::uint64_t ns);

    cs_actor actor{};
    std::uint32_t followers = 0;
    Spans<std::uint64_t> faults; // With the time that they took.
    bool hasEnded = false;

private:
    void begin(std::uint64_t ns, const Activity& activity);
    void beginCycle(const cs_cycle_event& wakeUp);
    std::optional<Interval> endCycle(std::uint64_t ns);
    bool isOffCpu() const;

    Spans<Activity> past_;
    Activity now_;
    std::uint64_t sinceNs_;
    WaitKind wait_;
    OwnWait ownWait_;
    std::optional<std::uint64_t> cycleStartNs_;
    std::uint64_t lastStartNs_ = sinceNs_;
    std::uint64_t firstRunNs_ = 0; // In that cycle.
    Cpu wakeCpu_ = 0;
    bool hasLooped_ = false;
    bool wasWokenOnCpu_ = false; // By its last wake-up, in this turn.
};

} // namespace coreshield
