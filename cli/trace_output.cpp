#include "cli/trace_output.h"

#include "base/rows.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/table.h"

#include <fmt/format.h>
#include <ranges>

namespace coreshield {
namespace {

constexpr std::size_t causesShown = 10;
constexpr std::size_t causesAdvised = 4;
constexpr std::size_t timelinesShown = 3;

void printCauses(const std::vector<CauseTally>& causes, std::FILE* stream) {
    Table table({">COUNT", ">TOTAL", ">P50", ">P99", ">P99.9", ">MAX", "CAUSE"});
    for (const auto& [cause, advice, lengths, remedy] : causes | std::views::take(causesShown)) {
        table.add({formatCount(lengths.count), formatDuration(lengths.totalNs),
                   formatDuration(lengths.p50Ns), formatDuration(lengths.p99Ns),
                   formatDuration(lengths.p999Ns), formatDuration(lengths.maxNs), cause.label()});
    }
    if (causes.size() > causesShown) {
        table.add(
            {"", "", "", "", "", "", fmt::format("and {} more", causes.size() - causesShown)});
    }
    console::print(stream, "\n");
    table.print("  ", stream);

    console::print(stream, "\n  What to do\n");
    std::vector<std::string> given;
    for (const CauseTally& each : causes | std::views::take(causesShown)) {
        if (given.size() < causesAdvised && each.cause.kind != CauseKind::KernelExit &&
            !contains(given, each.advice)) {
            given.push_back(each.advice);
            console::print(stream, "    {}\n      {}\n", each.cause.label(), each.advice);
        }
    }
}

void printTimeline(const Interruption& record, std::FILE* stream, const TraceFormatter& formatter) {
    console::print(stream, "\n  {} at {}\n", formatDuration(record.lengthNs),
                   formatter.moment(record.startNs));
    Table table({">AFTER", ">OWN TIME", "CAUSE"});
    for (const Segment& segment : record.timeline) {
        table.add({formatDuration(segment.startNs - record.startNs), formatDuration(segment.ownNs),
                   indentOf(segment) + formatter.segment(segment)});
    }
    if (record.unlistedSegments > 0) {
        table.add({"", "", fmt::format("and {} shorter", formatCount(record.unlistedSegments))});
    }
    table.print("    ", stream);
}

} // namespace

void printInterruptions(const Interruptions& interruptions, std::FILE* stream,
                        const TraceFormatter& formatter, bool withDeadline) {
    console::print(stream, "\n  Interruptions  {}\n", spreadText(interruptions.lengths));
    if (interruptions.openNs > 0) {
        console::print(stream, "  One more had lasted {} at the end, and was not over.\n",
                       formatDuration(interruptions.openNs));
    }
    if (const auto flaw = interruptions.flaw(withDeadline)) {
        console::print(stream, "  {}\n", *flaw);
    }
    if (!interruptions.causes.empty()) {
        printCauses(interruptions.causes, stream);
    }
    for (const Interruption& record : interruptions.records | std::views::take(timelinesShown)) {
        printTimeline(record, stream, formatter);
    }
    if (const std::uint64_t all = interruptions.records.size() + interruptions.unlisted,
        shown = std::min(interruptions.records.size(), timelinesShown);
        all > shown) {
        console::print(stream, "\n  Shorter timelines that are not shown: {}.\n",
                       formatCount(all - shown));
    }
    if (interruptions.records.empty() && interruptions.lengths.count > 0) {
        console::print(stream, "\n  None lasted {}, the threshold for a timeline.\n",
                       formatDuration(interruptions.thresholdNs));
    }
}

void printStarts(const StartLog& starts) {
    const TraceFormatter formatter;
    for (const auto& [moment, actor, parentName, parentUid] : starts.programs) {
        console::print("{} {} ({}) started, a child of {} (PID {})\n", formatter.moment(moment),
                       actor.name, formatter.details(actor), parentName, actor.parent);
    }
    if (starts.unlisted > 0) {
        console::print("{} more started, too quickly to list.\n", formatCount(starts.unlisted));
    }
}

} // namespace coreshield
