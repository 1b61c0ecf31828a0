#include "cli/trace_output.h"

#include "cli/table.h"
#include "common/clock.h"
#include "common/text.h"

#include <fmt/chrono.h>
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

std::string detailsOf(const Actor& actor) {
    if (actor.pid == 0) {
        return {};
    }
    std::string text = fmt::format("PID {}", actor.pid);
    if (actor.tid != actor.pid) {
        text += fmt::format(", thread {}", actor.tid);
    }
    for (const std::string& part :
         {actor.uid ? userName(*actor.uid) : "", actor.executable, actor.unit}) {
        text += part.empty() ? "" : ", " + part;
    }
    return " (" + text + ")";
}

std::string turnText(const Turn& turn) {
    std::string text = std::string(std::size_t{2} * turn.depth, ' ') + turn.cause.label();
    if (turn.actor && turn.cause.kind == CauseKind::HardIrq) {
        text += fmt::format(", sent from CPU {} by {}", turn.actor->cpu, turn.actor->name);
    }
    return turn.actor ? text + detailsOf(*turn.actor) : text;
}

void printCauses(const std::vector<CauseTally>& causes, std::FILE* stream) {
    Table table({">COUNT", ">TOTAL", ">P50", ">P99", ">P99.9", ">MAX", "CAUSE"});
    for (const auto& [cause, advice, lengths] : firstOf(causes, causesShown)) {
        table.add({formatCount(lengths.count), formatDuration(lengths.totalNs),
                   formatDuration(lengths.p50Ns), formatDuration(lengths.p99Ns),
                   formatDuration(lengths.p999Ns), formatDuration(lengths.maxNs), cause.label()});
    }
    if (causes.size() > causesShown) {
        table.add(
            {"", "", "", "", "", "", fmt::format("and {} more", causes.size() - causesShown)});
    }
    fmt::print(stream, "\n");
    table.print("  ", stream);

    fmt::print(stream, "\n  What to do\n");
    std::vector<std::string> given;
    for (const CauseTally& each : firstOf(causes, causesShown)) {
        if (given.size() < causesAdvised && each.cause.kind != CauseKind::KernelExit &&
            std::ranges::count(given, each.advice) == 0) {
            given.push_back(each.advice);
            fmt::print(stream, "    {}\n      {}\n", each.cause.label(), each.advice);
        }
    }
}

void printTimeline(const Interruption& record, std::FILE* stream) {
    fmt::print(stream, "\n  {} at {}\n", formatDuration(record.lengthNs),
               momentText(record.startNs));
    Table table({">AFTER", ">OWN TIME", "CAUSE"});
    for (const Turn& turn : record.timeline) {
        table.add({formatDuration(turn.startNs - record.startNs), formatDuration(turn.ownNs),
                   turnText(turn)});
    }
    if (record.unlistedTurns > 0) {
        table.add({"", "", fmt::format("and {} shorter", formatCount(record.unlistedTurns))});
    }
    table.print("    ", stream);
}

} // namespace

std::string momentText(std::uint64_t momentNs) {
    const std::uint64_t us = (unixTimeNs() - monotonicNs() + momentNs) / 1000;
    return fmt::format("{:%H:%M:%S}.{:06}",
                       fmt::localtime(static_cast<std::time_t>(us / 1'000'000)), us % 1'000'000);
}

std::string spreadText(const Histogram& lengths) {
    return lengths.count == 0
               ? "none"
               : fmt::format("{}: p50 {}, p99 {}, p99.9 {}, max {}", formatCount(lengths.count),
                             formatDuration(lengths.p50Ns), formatDuration(lengths.p99Ns),
                             formatDuration(lengths.p999Ns), formatDuration(lengths.maxNs));
}

void printInterruptions(const Interruptions& interruptions, std::FILE* stream) {
    fmt::print(stream, "\n  Interruptions  {}\n", spreadText(interruptions.lengths));
    if (interruptions.openNs > 0) {
        fmt::print(stream, "  One more had lasted {} at the end, and was not over.\n",
                   formatDuration(interruptions.openNs));
    }
    if (const auto flaw = interruptions.flaw()) {
        fmt::print(stream, "  {}\n", *flaw);
    }
    if (!interruptions.causes.empty()) {
        printCauses(interruptions.causes, stream);
    }
    for (const Interruption& record : firstOf(interruptions.records, timelinesShown)) {
        printTimeline(record, stream);
    }
    if (interruptions.records.empty() && interruptions.lengths.count > 0) {
        fmt::print(stream, "\n  None lasted {}, the threshold for a timeline.\n",
                   formatDuration(interruptions.thresholdNs));
    }
}

void printStarts(const StartLog& starts) {
    for (const auto& [moment, actor, parentName, parentUid] : starts.programs) {
        fmt::print("{} {}{} started, a child of {} (PID {})\n", momentText(moment), actor.name,
                   detailsOf(actor), parentName, actor.parent);
    }
    if (starts.unlisted > 0) {
        fmt::print("{} more started, too quickly to list.\n", formatCount(starts.unlisted));
    }
}

} // namespace coreshield
