#include "helper/deadlines/time_divider.h"

#include "helper/ebpf/record_text.h"

#include <cstring>

namespace coreshield {
namespace {

constexpr unsigned lowestRealTimeRank = 99 + CS_RANK_OFFSET;

bool isIdle(const cs_actor& task) {
    return (task.flags & CS_ACTOR_IDLE) != 0;
}

bool isRealTime(const cs_actor& task) {
    return task.rank != 0 && task.rank <= lowestRealTimeRank;
}

/// Processes of one name and user count as one, as a build's compilers do.
bool areAlike(const RawPart& one, const RawPart& other) {
    return one.cause == other.cause && std::strcmp(one.name, other.name) == 0 &&
           one.interrupt == other.interrupt && one.actor.has_value() == other.actor.has_value() &&
           (!one.actor || !other.actor ||
            (one.actor->uid == other.actor->uid &&
             std::strncmp(one.actor->name, other.actor->name, CS_NAME_BYTES) == 0));
}

class TimeDivider {
public:
    TimeDivider(SchedulingHistory& history, Pid tid, bool isVirtual)
        : history_(history), thread_(history.thread(tid)), isVirtual_(isVirtual) {}

    std::vector<RawPart> divide(Interval time, bool withSleeps) {
        thread_.divide(
            time,
            [&](Interval piece, const Activity& activity, std::uint64_t sinceNs) {
                if (withSleeps || activity.kind != Activity::Kind::Asleep) {
                    addActivity(piece, activity, sinceNs);
                }
            },
            [this](Interval piece) { add(piece, {}); });
        nameTimedLockWaits();
        return std::move(parts_);
    }

private:
    /// Some locks, such as Python's, are awaited in many timed waits. Only the last has a waker.
    void nameTimedLockWaits() {
        const auto isNamed = [](const RawPart& part) {
            return part.cause == MissCause::Lock && part.actor;
        };
        const auto isNameless = [](const RawPart& part) {
            return part.cause == MissCause::Lock && !part.actor;
        };
        const auto nameless = std::ranges::find_if(parts_, isNameless);
        if (nameless != parts_.end() && std::ranges::count_if(parts_, isNamed) == 1) {
            RawPart& named = *std::ranges::find_if(parts_, isNamed);
            named.ns += nameless->ns;
            named.longest.fromNs -= std::min(named.longest.fromNs, nameless->ns);
            parts_.erase(nameless);
        }
    }

    void add(Interval piece, const RawPart& part) { add(piece, part, piece.lengthNs()); }

    void add(Interval piece, RawPart part, std::uint64_t ns) {
        constexpr std::size_t mostParts = 64;
        const auto isAlike = [&](const RawPart& other) { return areAlike(part, other); };
        ++history_.piecesDivided;
        if (ns == 0) {
            return;
        }
        if (parts_.size() >= mostParts && std::ranges::none_of(parts_, isAlike)) {
            part = {part.cause, delay::others};
        }
        const auto found = std::ranges::find_if(parts_, isAlike);
        RawPart& sum = found != parts_.end() ? *found : parts_.emplace_back(part);
        sum.ns += ns;
        if (piece.lengthNs() > sum.longest.lengthNs()) {
            sum.longest = piece;
            sum.actor = part.actor;
        }
    }

    void addActivity(Interval time, const Activity& activity, std::uint64_t sinceNs) {
        switch (activity.kind) {
        case Activity::Kind::Running:
            onCpu(time, activity.cpu, [this](Interval piece) { addRunning(piece); });
            break;
        case Activity::Kind::Runnable:
            addWaiting(time, activity.cpu, sinceNs);
            break;
        case Activity::Kind::Throttled:
            add(time, throttling());
            break;
        case Activity::Kind::Blocked:
            add(time, blocking(activity));
            break;
        case Activity::Kind::Asleep:
            addSleep(time, activity, sinceNs);
            break;
        case Activity::Kind::Unknown:
            add(time, {});
            break;
        }
    }

    /// Takes out the CPU's interrupts, and leaves the other pieces to `rest`.
    void betweenInterrupts(Interval time, Cpu cpu, const auto& rest) {
        history_.cpu(cpu).interrupts.divide(
            time,
            [&](Interval piece, const auto& span) {
                add(piece, {.cause = MissCause::Irq, .interrupt = span.value, .cpu = cpu});
            },
            rest);
    }

    /// The same, with its stalls.
    void onCpu(Interval time, Cpu cpu, const auto& rest) {
        betweenInterrupts(time, cpu, [&](Interval gap) {
            history_.cpu(cpu).stalls.divide(
                gap, [this](Interval piece, const auto&) { add(piece, stall()); }, rest);
        });
    }

    void addRunning(Interval time) {
        const RawPart work{MissCause::OwnWork};
        thread_.faults.divide(
            time,
            [&](Interval piece, const auto& span) {
                const double share =
                    static_cast<double>(span.value) / static_cast<double>(span.time.lengthNs());
                const auto ns = static_cast<std::uint64_t>(std::min(share, 1.0) *
                                                           static_cast<double>(piece.lengthNs()));
                add(piece, {MissCause::PageFault}, ns);
                add(piece, work, piece.lengthNs() - ns);
            },
            [&](Interval piece) { add(piece, work); });
    }

    void addWaiting(Interval time, Cpu number, std::uint64_t sinceNs) {
        const CpuHistory& cpu = history_.cpu(number);
        const auto addBehind = [&](Interval piece, const cs_actor& task, Interval turn) {
            // That a lesser task runs proves nothing by itself: a wake-up can stall on its way.
            const bool isLesser = isIdle(task) || (isRealTime(thread_.actor) && !isRealTime(task));
            if (isLesser && turn.fromNs >= sinceNs && (task.flags & CS_ACTOR_STAND_IN) != 0) {
                onCpu(piece, number, [this](Interval rest) { add(rest, throttling()); });
            } else if (isIdle(task)) {
                onCpu(piece, number, [this](Interval rest) { add(rest, {MissCause::IdleExit}); });
            } else { // It would have waited for this task with or without a stall.
                betweenInterrupts(piece, number,
                                  [&](Interval rest) { add(rest, rival(task, number)); });
            }
        };
        cpu.tasks.divide(
            time,
            [&](Interval piece, const auto& span) { addBehind(piece, span.value, span.time); },
            [&](Interval piece) {
                cpu.running&& piece.fromNs >= cpu.tasks.endNs()
                    ? addBehind(piece, *cpu.running, {cpu.tasks.endNs(), piece.toNs})
                    : add(piece, {});
            });
    }

    /// A cycle that a timer begins includes the end of the sleep before it. A marked one, and a
    /// lock's holder, can include all of a sleep.
    void addSleep(Interval time, const Activity& sleep, std::uint64_t sinceNs) {
        const auto takeUntil = [&](std::uint64_t ns) {
            const std::uint64_t toNs = std::clamp(ns, time.fromNs, time.toNs);
            return Interval{std::exchange(time.fromNs, toNs), toNs};
        };
        if (sleep.timer.fromNs == 0) {
            add(time, blocking(sleep));
            return;
        }
        add(takeUntil(sleep.timer.fromNs), {MissCause::OwnWork, delay::sleep});
        add(takeUntil(sleep.timer.toNs), {MissCause::IdleExit, delay::timerSlack});
        if (textOf(sleep.waker.name)
                .starts_with("ktimers/")) { // PREEMPT_RT's, which can be kept waiting.
            addWaiting(time, sleep.cpu, UINT64_MAX);
            return;
        }
        const RawPart usual = isIdle(sleep.waker) ? RawPart{MissCause::IdleExit}
                                                  : RawPart{MissCause::Irq, delay::timerDelivery};
        onCpu(takeUntil(std::max(sleep.timer.toNs, sinceNs) + CS_STALL_GRACE_NS), sleep.cpu,
              [&](Interval piece) { add(piece, usual); });
        onCpu(time, sleep.cpu, [this](Interval piece) { add(piece, stall()); });
    }

    RawPart rival(const cs_actor& task, Cpu cpu) const {
        if (task.tid == thread_.actor.tid) { // The kernel withheld the switch to it.
            return {};
        }
        if (const auto irq = (task.flags & CS_ACTOR_KERNEL) != 0 ? irqOfThread(textOf(task.name))
                                                                 : std::nullopt) {
            return {.cause = MissCause::Irq,
                    .interrupt = RawCause{CauseKind::HardIrq, CS_VECTORS + *irq},
                    .cpu = cpu};
        }
        return {history_.areKin(thread_, task) ? MissCause::OwnThread : MissCause::Task, "", task};
    }

    /// An interrupt ends many waits, and the task under it is then no cause. That task is believed
    /// if the wait was for a lock, or if it belongs to the workload.
    RawPart blocking(const Activity& activity) const {
        const cs_actor& waker = activity.waker;
        const bool isKnown =
            waker.tid != 0 && waker.tid != thread_.actor.tid && activity.timer.fromNs == 0;
        const auto sibling =
            isKnown && history_.areKin(thread_, waker) ? std::optional(waker) : std::nullopt;
        switch (activity.wait) {
        case WaitKind::For::Lock:
        case WaitKind::For::Condition:
            return {MissCause::Lock, "", isKnown ? std::optional(waker) : std::nullopt};
        case WaitKind::For::Page:
            return {MissCause::PageFault, sibling ? "" : delay::disk, sibling};
        case WaitKind::For::Disk:
            return {MissCause::Io, delay::disk};
        case WaitKind::For::Kernel:
            return {sibling ? MissCause::Lock : MissCause::Io, "", sibling};
        case WaitKind::For::Continuing:
            return {MissCause::Unexplained, delay::stopped};
        case WaitKind::For::Timer:
        case WaitKind::For::Clock:
            return {MissCause::OwnWork, delay::sleep};
        default:
            return {MissCause::Io, "", sibling};
        }
    }

    RawPart throttling() const {
        if (!isRealTime(thread_.actor)) {
            return {MissCause::Throttled, delay::cpuMax};
        }
        return {MissCause::Throttled, thread_.actor.rank < CS_RANK_OFFSET ? delay::deadlineRuntime
                                                                          : delay::realTimeLimit};
    }

    RawPart stall() const {
        return {isVirtual_ ? MissCause::Hypervisor : MissCause::Unexplained, delay::lateTimer};
    }

    SchedulingHistory& history_;
    const ThreadHistory& thread_;
    bool isVirtual_;
    std::vector<RawPart> parts_;
};

} // namespace

std::vector<RawPart> divideTime(SchedulingHistory& history, Pid tid, Interval time,
                                bool isVirtual) {
    return TimeDivider(history, tid, isVirtual).divide(time, true);
}

Waits waitsOf(SchedulingHistory& history, Pid tid, Interval time) {
    Waits waits;
    for (const RawPart& part : TimeDivider(history, tid, false).divide(time, false)) {
        waits.add(part.cause, part.ns);
    }
    return waits;
}

} // namespace coreshield
