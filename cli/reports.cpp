#include "cli/reports.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/table.h"

#include <fmt/chrono.h>
#include <fmt/ranges.h>

namespace coreshield {
namespace {

void printNotes(const char* heading, const std::vector<Note>& notes) {
    if (!notes.empty()) {
        console::print("\n{}\n", heading);
    }
    for (const Note& note : notes) {
        console::print("  - {}\n", note.summary);
        if (!note.fix.empty()) {
            console::print("    {}\n", note.fix);
        }
    }
}

void printProtection(const ProtectionStatus& protection, const Holders& holders) {
    console::print("{}: {}, for {}, until {}\n", protection.cpus.label(), nameOf(protection.state),
                   userName(protection.owner),
                   protection.persistent ? "released" : "its programs end");
    if (!protection.options.empty()) {
        console::print("  Options: {}\n", fmt::join(protection.options, ", "));
    }
    if (!protection.problem.empty()) {
        console::print("  {}\n", protection.problem);
    }
    for (const Holder& holder : holders) {
        if (holder.cpus.intersects(protection.cpus)) {
            console::print("  {}: held by {} {}{}\n", (holder.cpus & protection.cpus).label(),
                           holder.by == Holder::By::Guard ? "the guard, for" : "the partition",
                           holder.cgroup, holder.balanced ? ", with load balancing" : "");
        }
    }
    for (const WorkloadStatus& workload : protection.workloads) {
        console::print("  Workload: {}, on {}\n", workload.label(), workload.cpus.label());
    }
    if (protection.workloads.empty()) {
        console::print("  No workload. Use \"admit\", or start one with: core-shieldctl run --cpus "
                       "{} -- COMMAND\n",
                       protection.cpus.toString());
    }
}

} // namespace

void printJson(const Json& document) {
    console::print("{}\n", document.dump(2));
}

void print(const Status& status) {
    if (status.protections.empty()) {
        console::print("No CPU is protected.\n");
    }
    for (const ProtectionStatus& protection : status.protections) {
        printProtection(protection, status.holders);
    }
    std::vector<Note> events;
    for (const Event& event : status.events) {
        const auto time = localTime(event.unixMs / 1000);
        events.push_back({event.id, fmt::format("{:%b %d %H:%M:%S}  {}", time, event.summary)});
    }
    printNotes("What has happened:", events);
    printNotes("Kernel noise that remains:", status.remaining);
    printNotes("Not working:", status.unavailable);
}

void print(const Preview& preview) {
    if (preview.changes.empty()) {
        console::print("Nothing would change: {} already {} protection.\n", preview.cpus.label(),
                       preview.cpus.size() == 1 ? "has" : "have");
        printNotes("Warnings:", preview.warnings);
        return;
    }
    console::print("Nothing has been changed.\n");
    printNotes("Protecting would:", preview.changes);
    printNotes("Warnings:", preview.warnings);
    std::vector<Note> pinnedTasks;
    pinnedTasks.reserve(preview.pinnedTasks.size());
    for (const PinnedTask& task : preview.pinnedTasks) {
        pinnedTasks.push_back({.summary = task.label()});
    }
    printNotes("Pinned there now, and moved off unless you add --keep:", pinnedTasks);
    printNotes("Kernel noise that would remain:", preview.remaining);
}

void print(const IntruderReport& report) {
    Table table({">PID", "NAME", "USER", "OUTCOME", ">COUNT", ">ON CPU", "ASKED", "HAS", "FOR"});
    for (const Intruder& row : report.intruders) {
        const bool forOther = row.targetPid != 0 && row.targetPid != row.pid;
        table.add({std::to_string(row.pid), row.name, userName(row.uid),
                   std::string(nameOf(row.outcome)), formatCount(row.count),
                   std::to_string(row.onCpu), row.asked.toString(),
                   row.granted.empty() ? "-" : row.granted.toString(),
                   forOther ? fmt::format("{} ({})", row.targetName, row.targetPid)
                            : std::string(row.targetPid == 0 ? "-" : "itself")});
    }
    if (report.intruders.empty()) {
        console::print("No program has tried to get onto a protected CPU.\n");
    } else {
        table.print();
    }
    if (report.requestsForAllCpus > 0) {
        console::print("Requests for every CPU, which are trimmed and not listed: {}\n",
                       formatCount(report.requestsForAllCpus));
    }
    if (report.lostEvents > 0) {
        console::print("Attempts that were blocked but found no room in this list: {}\n",
                       formatCount(report.lostEvents));
    }
}

void print(const RuleReport& report) {
    if (report.rules.empty()) {
        console::print("There are no saved rules. See \"core-shieldctl rules --help\".\n");
    }
    for (const Rule& rule : report.rules) {
        console::print("{:>2}  {}\n", rule.number, rule.describe());
        if (!rule.problem.empty()) {
            console::print("    Not in effect. {}\n", rule.problem);
        }
    }
}

void warnOfCosts(const Preview& preview) {
    if (const auto split = std::ranges::find(preview.remaining, "smt-sibling", &Note::id);
        split != preview.remaining.end()) {
        warn(split->text());
    }
    for (const Note& warning : preview.warnings) {
        warn(warning.text());
    }
}

} // namespace coreshield
