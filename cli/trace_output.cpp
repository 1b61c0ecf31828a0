#include "cli/trace_output.h"

#include "cli/console.h"
#include "cli/table.h"
#include "common/text.h"

#include <fmt/core.h>
#include <span>

namespace coreshield {
namespace {

constexpr std::size_t causesShown = 10;
constexpr std::size_t causesAdvised = 4;
constexpr std::size_t timelinesShown = 3;

template <class Row>
std::span<const Row> firstOf(const std::vector<Row>& rows, std::size_t most) {
    return std::span(rows).first(std::min(rows.size(), most));
}

void printCauses(const std::vector<CauseTally>& causes, std::FILE* stream) {
    Table table({">COUNT", ">TOTAL", ">P50", ">P99", ">P99.9", ">MAX", "CAUSE"});
    for (const auto& [cause, advice, lengths, remedy] : firstOf(causes, causesShown)) {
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
    for (const CauseTally& each : firstOf(causes, causesShown)) {
        if (given.size() < causesAdvised && each.cause.kind != CauseKind::KernelExit &&
            std::ranges::count(given, each.advice) == 0) {
            given.push_back(each.advice);
            console::print(stream, "    {}\n      {}\n", each.cause.label(), each.advice);
        }
    }
}

void printTimeline(const Interruption& record, std::FILE* stream, const TraceWords& words) {
    console::print(stream, "\n  {} at {}\n", formatDuration(record.lengthNs),
                   words.moment(record.startNs));
    Table table({">AFTER", ">OWN TIME", "CAUSE"});
    for (const Turn& turn : record.timeline) {
        table.add({formatDuration(turn.startNs - record.startNs), formatDuration(turn.ownNs),
                   indentOf(turn) + words.turn(turn)});
    }
    if (record.unlistedTurns > 0) {
        table.add({"", "", fmt::format("and {} shorter", formatCount(record.unlistedTurns))});
    }
    table.print("    ", stream);
}

} // namespace

void printInterruptions(const Interruptions& interruptions, std::FILE* stream,
                        const TraceWords& words) {
    console::print(stream, "\n  Interruptions  {}\n", spreadText(interruptions.lengths));
    if (interruptions.openNs > 0) {
        console::print(stream, "  One more had lasted {} at the end, and was not over.\n",
                       formatDuration(interruptions.openNs));
    }
    if (const auto flaw = interruptions.flaw()) {
        console::print(stream, "  {}\n", *flaw);
    }
    if (!interruptions.causes.empty()) {
        printCauses(interruptions.causes, stream);
    }
    for (const Interruption& record : firstOf(interruptions.records, timelinesShown)) {
        printTimeline(record, stream, words);
    }
    if (interruptions.records.empty() && interruptions.lengths.count > 0) {
        console::print(stream, "\n  None lasted {}, the threshold for a timeline.\n",
                       formatDuration(interruptions.thresholdNs));
    }
}

void printStarts(const StartLog& starts) {
    const TraceWords words;
    for (const auto& [moment, actor, parentName, parentUid] : starts.programs) {
        console::print("{} {} ({}) started, a child of {} (PID {})\n", words.moment(moment),
                       actor.name, words.details(actor), parentName, actor.parent);
    }
    if (starts.unlisted > 0) {
        console::print("{} more started, too quickly to list.\n", formatCount(starts.unlisted));
    }
}

} // namespace coreshield
