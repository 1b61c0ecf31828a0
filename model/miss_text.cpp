#include "model/miss_text.h"

#include "base/text.h"
#include "base/translation.h"

#include <map>
#include <ranges>

namespace coreshield {
namespace {

std::string threadLabel(const Actor& thread) {
    return taskLabel(thread.name, {thread.pid, thread.tid == thread.pid ? 0 : thread.tid});
}

std::string paceOf(const LoopTally& loop) {
    const std::map<std::string, std::string> paces{
        {"sleep", translate("misses", "paced by its sleep")},
        {"timer", translate("misses", "paced by a timer or a time-out")},
        {"input", translate("misses", "paced by a device, pipe or socket")},
        {"condition", translate("misses", "paced by another thread")}};
    return paces.contains(loop.wait) ? paces.at(loop.wait) : "";
}

} // namespace

std::string verdictOf(const Deadlines& deadlines) {
    const std::string deadline = formatDuration(deadlines.deadlineNs);
    const std::string cycles = formatCount(deadlines.cycles);
    if (deadlines.countsXruns) {
        return deadlines.cycles == 0
                   ? translate("misses", "PipeWire processed no audio. Play something meanwhile.")
                   : filled(translate("misses", "Xruns: %1 in %2 cycles, with a quantum of %3."),
                            formatCount(deadlines.missed), cycles, deadline);
    }
    if (deadlines.missed == 0 && deadlines.openNs > deadlines.deadlineNs) {
        return filled(translate("misses", "A cycle is past the deadline of %1."), deadline);
    }
    if (deadlines.cycles == 0) {
        return deadlines.loops.empty()
                   ? translate("misses",
                               "No cycle was seen: no thread slept on a timer or a device and "
                               "woke on these CPUs. A loop that spins, or is always too late to "
                               "sleep, must mark its cycles.")
                   : translate("misses", "No thread of that name or ID had a cycle.");
    }
    const std::string longest = formatDuration(deadlines.worstNs);
    if (deadlines.missed == 0 && deadlines.endingNs > deadlines.deadlineNs) {
        return filled(translate("misses", "%1 cycles kept the deadline of %2, but the last cannot "
                                          "be judged. The longest took %3."),
                      formatCount(deadlines.cycles - 1), deadline, longest);
    }
    return deadlines.missed == 0
               ? filled(translate("misses",
                                  "All %1 cycles kept the deadline of %2. The longest took %3."),
                        cycles, deadline, longest)
               : filled(
                     translate("misses",
                               "%1 of %2 cycles missed the deadline of %3. The longest took %4."),
                     formatCount(deadlines.missed), cycles, deadline, longest);
}

std::vector<std::string> remarksOn(const Deadlines& deadlines) {
    constexpr std::size_t loopsNamed = 3;
    std::vector<std::string> remarks;
    if (deadlines.openNs > deadlines.deadlineNs) {
        remarks.push_back(
            filled(translate("misses", "One cycle had lasted %1 at the end, and was not over."),
                   formatDuration(deadlines.openNs)));
    }
    if (deadlines.endingNs > deadlines.deadlineNs) {
        remarks.push_back(filled(
            translate("misses",
                      "From its last wake-up to its exit, a thread took %1. That is the program's "
                      "ending, or a loop that had fallen too far behind to sleep."),
            formatDuration(deadlines.endingNs)));
    }
    if (deadlines.elsewhere > deadlines.cycles) {
        remarks.push_back(
            filled(translate("misses", "Cycles that ran on other CPUs, and were not checked: %1."),
                   formatCount(deadlines.elsewhere)));
    }
    const auto isSpared = [&](const LoopTally& loop) {
        return !loop.hasDeadline && (loop.missed > 0 || deadlines.cycles == 0);
    };
    for (const LoopTally& loop :
         deadlines.loops | std::views::filter(isSpared) | std::views::take(loopsNamed)) {
        remarks.push_back(
            filled(translate("misses",
                             "%1 is not held to the deadline, and passed it in %2 of %3 cycles."),
                   threadLabel(loop.thread), formatCount(loop.missed), formatCount(loop.cycles)));
    }
    return remarks;
}

std::string describe(const LoopTally& loop) {
    std::string who = threadLabel(loop.thread);
    if (!loop.mark.empty()) {
        who = filled(translate("misses", "The loop \"%1\" in %2"), loop.mark, who);
    }
    for (const std::string& more : {loop.thread.schedulingText(), paceOf(loop)}) {
        who += more.empty() ? "" : ", " + more;
    }
    return filled(translate("misses", "%1: %2 of %3 missed"), who, formatCount(loop.missed),
                  formatCount(loop.cycles));
}

std::string headingOf(const Miss& miss, const TraceFormatter& formatter) {
    const std::string scheduling = miss.thread.schedulingText();
    std::string text = filled(translate("misses", "%1 at %2"), formatDuration(miss.lengthNs),
                              formatter.moment(miss.startNs));
    if (!miss.thread.name.empty()) {
        text = filled(translate("misses", "%1: %2 on CPU %3"), text,
                      miss.thread.name + (scheduling.empty() ? "" : " (" + scheduling + ")"),
                      miss.thread.cpu);
    }
    return miss.xruns == 0 ? text
                           : filled(translate("misses", "%1, xruns of %2: %3"), text, miss.node,
                                    formatCount(miss.xruns));
}

std::vector<MissLine> linesOf(const Miss& miss, const TraceFormatter& formatter) {
    std::vector<MissLine> lines;
    const auto add = [&](const Delay& part, bool isHolders) {
        lines.push_back(
            {part.ns, part.label(), part.actor ? formatter.details(*part.actor) : "", isHolders});
    };
    for (const MissPart& part : miss.parts) {
        add(part, false);
        for (const Delay& holders : part.holderDelays) {
            add(holders, true);
            lines.back().label = holders.cause == MissCause::OwnThread
                                     ? filled(translate("misses", "%1 meanwhile: behind %2"),
                                              part.name, holders.name)
                                     : filled(translate("misses", "%1 meanwhile: %2"), part.name,
                                              lines.back().label);
        }
    }
    return lines;
}

std::string headingOf(const Stack& stack) {
    return filled(translate("misses", "Stack of %1"), threadLabel(stack.thread));
}

std::vector<std::pair<std::string, std::string>> rowsOf(const Waits& waits) {
    return {{translate("misses", "Blocked"),
             filled(translate("misses", "%1: locks %2, page faults %3, I/O %4"),
                    formatDuration(waits.blockedNs()), formatDuration(waits.lockNs),
                    formatDuration(waits.pageFaultNs), formatDuration(waits.ioNs))},
            {translate("misses", "Throttled"), formatDuration(waits.throttledNs)},
            {translate("misses", "Behind its own threads"), formatDuration(waits.ownThreadNs)}};
}

} // namespace coreshield
