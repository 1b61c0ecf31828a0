#include "tools/lessons/script.h"

#include "base/text.h"
#include "base/translation.h"
#include "model/miss_text.h"

#include <ranges>

namespace coreshield::lessons {
namespace {

constexpr std::size_t causesListed = 4;

Script onInterruptStorm() {
    return {
        translate("lessons", "An interrupt storm"),
        translate("lessons",
                  "A loop spins alone on its CPU, and no other program wants it. Some library in "
                  "it keeps arming timers, so that one is due every 100 µs."),
        translate("lessons", "What takes most time from the loop?"),
        {translate("lessons", "Nothing: top shows it at 100%"), translate("lessons", "Interrupts"),
         translate("lessons", "A kernel thread that runs the timers")},
        1,
        translate(
            "lessons",
            "An interrupt runs on top of whatever is on the CPU, without a context switch, so top "
            "usually books its time to the loop. Each is short, and thousands a second add up. "
            "A busy network card or disk does the same as these timers."),
        translate(
            "lessons",
            "Protection moves a device's interrupts to other CPUs. A timer fires where it was "
            "armed, so arm timers from another thread, on another CPU.")};
}

Script onTlbShootdown() {
    return {
        translate("lessons", "A TLB shootdown"),
        translate("lessons",
                  "A loop spins alone on its CPU. A second thread of the same program, on another "
                  "CPU, keeps mapping and freeing memory that the loop never touches."),
        translate("lessons", "Does the second thread disturb the loop?"),
        {translate("lessons", "No: it has another CPU and other memory"),
         translate("lessons", "Yes: the loop waits for a lock"),
         translate("lessons", "Yes: it interrupts the loop's CPU")},
        2,
        translate(
            "lessons",
            "Threads share one address space, and each CPU caches its translations in a TLB. When "
            "one thread unmaps memory, the kernel must interrupt every CPU that runs another, to "
            "have it forget them."),
        translate(
            "lessons",
            "No protection stops this. Keep memory instead of freeing it, or move that work to "
            "another process.")};
}

Script onPriorityInversion() {
    return {
        translate("lessons", "A priority inversion"),
        translate(
            "lessons",
            "Three threads share a CPU. The loop has the highest priority, and takes a lock every "
            "10 ms. A logger has the lowest, and now and then holds that lock for 8 ms of work. A "
            "compressor lies between them, always runs, and takes no lock."),
        translate("lessons", "Does the loop keep a deadline of 30 ms?"),
        {translate("lessons", "No: it waits far longer than 8 ms for the lock"),
         translate("lessons", "Yes: it waits 8 ms at most"),
         translate("lessons", "No: the compressor takes the CPU from the loop")},
        0,
        translate(
            "lessons",
            "The loop waits for the logger, and the logger waits for the CPU, which the compressor "
            "has. So a thread of middle priority holds up one of the highest, with which it shares "
            "nothing. These priorities are nice values; with real-time ones, the wait has no "
            "limit."),
        translate(
            "lessons",
            "Give real-time threads a mutex with PTHREAD_PRIO_INHERIT, or pass the data through a "
            "queue that has no lock.")};
}

Script onThrottling() {
    return {
        translate("lessons", "A throttled container"),
        translate(
            "lessons",
            "A service is limited to 20% of a CPU, as by docker run --cpus 0.2. Twice a second it "
            "gets a request that takes 60 ms of work, so it uses only 12%. Its CPU is otherwise "
            "idle."),
        translate("lessons", "Does it answer each request within 100 ms?"),
        {translate("lessons", "Yes: it stays under its limit"),
         translate("lessons", "No: the kernel stops it in the middle"),
         translate("lessons", "No: the CPU runs at a fifth of its speed")},
        1,
        translate("lessons", "The limit is no average. It is a quota of 20 ms in each period of "
                             "100 ms. Once that is "
                             "used up, the kernel stops the service until the next period, even "
                             "though the CPU is idle."),
        translate(
            "lessons",
            "Raise the limit until one request fits into one period's quota, or give the service "
            "its own CPUs in place of a quota.")};
}

Outcome fromInterruptions(Lesson lesson, const CpuSample& cpu) {
    const Interruptions traced = cpu.interruptions.value_or(Interruptions{});
    const Cause largest = traced.causes.empty() ? Cause{} : traced.causes[0].cause;
    const auto isOfTimers = [](const std::string& function) {
        return function.starts_with("timerfd");
    };
    Outcome outcome{
        lesson == Lesson::TlbShootdown ? largest.reason == Reason::TlbShootdown
                                       : std::ranges::any_of(largest.functions, isOfTimers),
        filled(translate("lessons",
                         "The loop was interrupted %1 times a second, and lost %2 of its time."),
               formatRate(cpu.perSecond(traced.lengths.count)),
               formatShare(1 - cpu.ownership().value_or(1))),
        {{translate("lessons", "Largest causes"), translate("lessons", "Count"),
          translate("lessons", "Time")}}};
    for (const CauseTally& tally : traced.causes | std::views::take(causesListed)) {
        outcome.causes.push_back({tally.cause.label(), formatCount(tally.lengths.count),
                                  formatDuration(tally.lengths.totalNs)});
    }
    return outcome;
}

Outcome fromMisses(Lesson lesson, const Deadlines& deadlines) {
    const MissCause taught = lesson == Lesson::Throttling ? MissCause::Throttled : MissCause::Lock;
    Outcome outcome{!deadlines.causes.empty() && deadlines.causes[0].part.cause == taught,
                    verdictOf(deadlines),
                    {{translate("lessons", "Largest parts of the longest miss"),
                      translate("lessons", "Time")}}};
    for (const Miss* miss : deadlines.longest(1)) {
        const auto lines = linesOf(*miss, {});
        for (const MissLine& line : lines | std::views::take(causesListed)) {
            outcome.causes.push_back(
                {(line.isHolders ? "    " : "") + line.label, formatDuration(line.ns)});
        }
    }
    return outcome;
}

} // namespace

Script scriptOf(Lesson lesson) {
    return std::array{onInterruptStorm, onTlbShootdown, onPriorityInversion, onThrottling}.at(
        static_cast<std::size_t>(lesson))();
}

std::uint64_t deadlineNsOf(Lesson lesson) {
    return std::array<std::uint64_t, all.size()>{0, 0, 30'000'000, 100'000'000}.at(
        static_cast<std::size_t>(lesson));
}

Outcome Outcome::of(Lesson lesson, const Sample& total) {
    CpuSample cpu = total.merged();
    cpu.tidy(causesListed);
    Outcome outcome = deadlineNsOf(lesson) != 0
                          ? fromMisses(lesson, total.deadlines.value_or(Deadlines{}))
                          : fromInterruptions(lesson, cpu);
    if (!outcome.isAsTaught) {
        outcome.sentence +=
            " " + translate("lessons",
                            "On this machine, the lesson's cause was not the largest. Try a "
                            "quieter CPU, or use the recorded run.");
    }
    return outcome;
}

} // namespace coreshield::lessons
