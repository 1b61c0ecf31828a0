#include "model/miss.h"

#include "base/rows.h"
#include "base/translation.h"

#include <map>

namespace coreshield {
namespace {

std::string labelOfWait(const Delay& part) {
    const std::string& name = part.name;
    switch (part.cause) {
    case MissCause::Lock:
        return name.empty() ? translate("misses", "Lock")
                            : filled(translate("misses", "Lock, let go by %1"), name);
    case MissCause::PageFault:
        if (name.empty()) {
            return translate("misses", "Page faults");
        }
        return part.actor ? filled(translate("misses", "Page faults, waiting for %1"), name)
                          : translate("misses", "Page faults, waiting for storage");
    default:
        if (part.actor) {
            return filled(translate("misses", "I/O, waiting for %1"), name);
        }
        return name == delay::disk ? translate("misses", "I/O, waiting for the disk")
                                   : translate("misses", "I/O");
    }
}

std::string adviceOnLock(const MissPart& part) {
    const MissCause holdUp =
        part.holderDelays.empty() ? MissCause::OwnWork : part.holderDelays.front().cause;
    if (holdUp == MissCause::Task || holdUp == MissCause::OwnThread) {
        return filled(
            translate("misses",
                      "%1 kept the lock's holder off its CPU, which is a priority "
                      "inversion: use a mutex with PTHREAD_PRIO_INHERIT, or share no lock."),
            part.holderDelays.front().name);
    }
    return translate("misses", "Hold the lock for less time, and never across a sleep or I/O, or "
                               "pass the data through a queue that has no lock.");
}

std::string adviceOnRival(const MissPart& part, const Actor& thread, bool isProtected) {
    const Actor rival = part.actor.value_or(Actor{});
    const std::string ranks =
        rival.policy && thread.policy
            ? filled(translate("misses", "%1 runs as %2, and %3 as %4. "), rival.name,
                     rival.schedulingText(), thread.name, thread.schedulingText())
            : "";
    if (part.cause == MissCause::OwnThread) {
        return ranks + translate("misses",
                                 "Protection does not part a program's own threads: "
                                 "give them a CPU each, or this one the higher priority.");
    }
    return ranks + part.interrupt.value_or(Cause{.kind = CauseKind::Task}).advice(isProtected);
}

std::string adviceOnThrottling(const std::string& limit) {
    if (limit == delay::cpuMax) {
        return translate("misses",
                         "Its cgroup used up its quota: raise cpu.max, which is CPUQuota= "
                         "in systemd and --cpus in a container, or remove it.");
    }
    return limit == delay::realTimeLimit
               ? translate("misses",
                           "Real-time threads left this CPU too little time for others: have them "
                           "sleep more, or lift kernel.sched_rt_runtime_us and the fair server.")
               : translate("misses", "It used up its runtime: give it more with sched_setattr.");
}

} // namespace

std::string Delay::label() const {
    switch (cause) {
    case MissCause::Task:
        return name;
    case MissCause::OwnThread:
        return filled(translate("misses", "Its own thread %1"), name);
    case MissCause::Irq:
        return name == delay::timerDelivery ? translate("misses", "Delivering its timer") : name;
    case MissCause::IdleExit:
        return name == delay::timerSlack ? translate("misses", "Timer slack")
                                         : translate("misses", "Waking from idle");
    case MissCause::Lock:
    case MissCause::PageFault:
    case MissCause::Io:
        return labelOfWait(*this);
    case MissCause::Throttled:
        return filled(translate("misses", "Throttled: %1"), name);
    case MissCause::OwnWork:
        return name == delay::sleep ? translate("misses", "Its own sleep")
                                    : translate("misses", "Its own work");
    case MissCause::Hypervisor:
        return translate("misses", "The hypervisor (estimated from late timers)");
    case MissCause::Unexplained:
        break;
    }
    if (name == delay::lateTimer) {
        return translate("misses", "Unexplained: interrupts were off, or firmware ran");
    }
    return name == delay::stopped ? translate("misses", "Stopped by a signal, or frozen")
                                  : translate("misses", "Unexplained");
}

void Miss::tidy() {
    std::map<MissCause, std::uint64_t> totals;
    for (const MissPart& part : parts) {
        totals[part.cause] += part.ns;
    }
    if (!totals.empty()) {
        cause = std::ranges::max_element(totals, {}, [](auto& each) { return each.second; })->first;
    }
    std::ranges::stable_sort(parts, std::greater{}, &MissPart::ns);
    if (parts.size() > maxParts) { // Only tasks and interrupts come in numbers.
        for (auto part = parts.begin() + maxParts; part != parts.end(); ++part) {
            if (part->actor || part->interrupt) {
                *part = {{part->cause, part->ns, delay::others}};
            }
        }
        mergeRows(
            parts, [](const MissPart& part) { return std::pair(part.cause, part.name); },
            [](const MissPart& part) { return part.ns; },
            [](MissPart& part, const MissPart& more) { part.ns += more.ns; });
    }
}

MissPart Miss::mainPart() const {
    const auto part = std::ranges::find(parts, cause, &MissPart::cause);
    return part != parts.end() ? *part : MissPart{{cause}};
}

std::optional<Remedy> Miss::remedy() const {
    const MissPart part = mainPart();
    if (cause == MissCause::IdleExit && part.name.empty()) {
        return Remedy::ProtectShallowIdle;
    }
    if (cause == MissCause::Task) {
        return Remedy::Protect;
    }
    return part.interrupt ? part.interrupt->remedy() : std::nullopt;
}

std::string Miss::advice(bool isProtected) const {
    const MissPart part = mainPart();
    switch (cause) {
    case MissCause::Task:
    case MissCause::OwnThread:
        return adviceOnRival(part, thread, isProtected);
    case MissCause::Irq:
        return part.interrupt ? part.interrupt->advice(isProtected)
                              : translate("misses", "A timer's interrupt takes this long to "
                                                    "arrive: have the thread spin and not sleep.");
    case MissCause::IdleExit:
        return part.name == delay::timerSlack
                   ? translate("misses",
                               "The kernel may delay an ordinary thread's timers: make "
                               "it real-time, or have it call prctl(PR_SET_TIMERSLACK, 1).")
                   : Cause{.kind = CauseKind::Idle}.advice(isProtected);
    case MissCause::Lock:
        return adviceOnLock(part);
    case MissCause::PageFault:
        return translate("misses", "Call mlockall, and allocate and touch all memory before the "
                                   "loop begins.");
    case MissCause::Io:
        if (part.actor) {
            return filled(translate("misses", "It waited for an answer from %1: ask in one cycle, "
                                              "and take the answer in a later one."),
                          part.name);
        }
        return translate("misses", "Leave the reading and writing to another thread, on another "
                                   "CPU, and pass it the data through a queue.");
    case MissCause::Throttled:
        return adviceOnThrottling(part.name);
    case MissCause::OwnWork:
        if (part.name == delay::sleep) {
            return translate("misses", "It slept in the middle of a cycle. A stack shows where.");
        }
        return translate("misses", "The time went to the thread's own code, so no setting helps. "
                                   "A stack shows where it was.");
    case MissCause::Hypervisor:
        return translate("misses",
                         "The host did not run this virtual CPU: give it a core of its "
                         "own there. Kernel code that keeps interrupts off looks the same.");
    case MissCause::Unexplained:
        break;
    }
    return part.name == delay::stopped
               ? translate("misses", "Look for a debugger, job control or a frozen cgroup.")
               : translate("misses", "The trace does not show what happened. The doctor looks for "
                                     "firmware that takes time.");
}

} // namespace coreshield
