#include "cli/miss_output.h"

#include "base/rows.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/table.h"

#include <ranges>

namespace coreshield {
namespace {

void printMissCauses(const Deadlines& deadlines, std::FILE* stream) {
    constexpr std::size_t shown = 10;
    constexpr std::size_t advised = 4;
    Table table({deadlines.countsXruns ? ">XRUNS" : ">MISSES", ">TIME", "MAIN CAUSE"});
    for (const auto& [misses, part] : deadlines.causes | std::views::take(shown)) {
        table.add({formatCount(misses), formatDuration(part.ns), part.label()});
    }
    if (deadlines.causes.size() > shown) {
        table.add({"", "", fmt::format("and {} more", deadlines.causes.size() - shown)});
    }
    console::print(stream, "\n");
    table.print("  ", stream);

    console::print(stream, "\n  What to do\n");
    std::vector<std::string> given;
    for (const MissTally& tally : deadlines.causes | std::views::take(advised)) {
        if (const std::string advice = deadlines.adviceOn(tally); !contains(given, advice)) {
            given.push_back(advice);
            console::print(stream, "    {}\n      {}\n", tally.part.label(), advice);
        }
    }
}

void printMiss(const Miss& miss, std::FILE* stream, const TraceFormatter& formatter) {
    console::print(stream, "\n  {}\n", headingOf(miss, formatter));
    Table table({">TIME", "CAUSE"});
    for (const MissLine& line : linesOf(miss, formatter)) {
        table.add({formatDuration(line.ns), (line.isHolders ? "  " : "") + line.text()});
    }
    table.print("    ", stream);
    for (const Stack& stack : miss.stacks) {
        console::print(stream, "    {}\n", headingOf(stack));
        for (const std::string& frame : stack.frames) {
            console::print(stream, "      {}\n", frame);
        }
    }
}

} // namespace

void printDeadlines(const Deadlines& deadlines, std::FILE* stream,
                    const TraceFormatter& formatter) {
    constexpr std::size_t missesShown = 3;
    console::print(stream, "\n{}\n", verdictOf(deadlines));
    for (const LoopTally& loop : deadlines.loops) {
        if (loop.hasDeadline) {
            console::print(stream, "  {}\n", describe(loop));
        }
    }
    if (deadlines.lengths.count > 0) {
        console::print(stream, "  Cycles  {}\n", spreadText(deadlines.lengths));
    }
    for (const std::string& remark : remarksOn(deadlines)) {
        console::print(stream, "  {}\n", remark);
    }
    if (!deadlines.causes.empty()) {
        printMissCauses(deadlines, stream);
    }
    const auto longest = deadlines.longest(missesShown);
    for (const Miss* miss : longest) {
        printMiss(*miss, stream, formatter);
    }
    if (const std::uint64_t more = deadlines.misses.size() + deadlines.unlisted - longest.size();
        more > 0) {
        console::print(stream, "\n  Shorter misses that are not shown: {}.\n", formatCount(more));
    }
}

void printWaits(const Waits& waits, std::FILE* stream) {
    Table table({"THE WORKLOAD WAS", "FOR"});
    for (const auto& [label, value] : rowsOf(waits)) {
        table.add({label, value});
    }
    console::print(stream, "\n");
    table.print("", stream);
}

void printNewMisses(const Deadlines& deadlines) {
    for (const Miss* miss : deadlines.longest(1)) {
        console::print("{:>11} {}: {}. The longest took {}: {}\n", "",
                       deadlines.countsXruns ? "Xruns" : "Misses", formatCount(deadlines.missed),
                       formatDuration(miss->lengthNs), miss->mainPart().label());
    }
}

} // namespace coreshield
