#include "cli/budget_check.h"

#include "base/rows.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/miss_output.h"
#include "cli/monitor_output.h"
#include "cli/placement.h"
#include "cli/recording_option.h"
#include "cli/saving.h"
#include "cli/table.h"
#include "cli/trace_output.h"
#include "system/cgroups.h"
#include "system/process.h"

#include <fmt/ranges.h>

namespace coreshield {
namespace {

constexpr OutputFormat summaryFormat{"a summary of a run as JSON", [](std::string_view start) {
                                         return start.starts_with("{\n  \"source\": ");
                                     }};

/// The limits on noise cover none of this.
std::string uncoveredIn(const Waits& waits) {
    std::vector<std::string> parts;
    for (const auto& [ns, what] :
         {std::pair(waits.blockedNs(), "blocked"), std::pair(waits.throttledNs, "throttled"),
          std::pair(waits.ownThreadNs, "behind its own threads")}) {
        if (ns > 0) {
            parts.push_back(fmt::format("{} {}", formatDuration(ns), what));
        }
    }
    return parts.empty()
               ? ""
               : fmt::format(" No limit covers the time that it spent {}: late=TIME would.",
                             fmt::join(parts, ", "));
}

} // namespace

bool BudgetCheck::isWanted(const Options& options) {
    if ((options.stacks || !options.thread.empty()) && !options.budget.value_or(Budget{}).lateNs) {
        throw Error(ErrorKind::InvalidArgument,
                    "--stacks and --thread are about misses. Add --budget late=TIME.");
    }
    if (options.keepNs && !options.budget) {
        throw Error(ErrorKind::InvalidArgument,
                    "--keep saves when a budget is missed. Add --budget.");
    }
    checkRecording(options);
    if (options.jsonFile) {
        OutputFile::check(*options.jsonFile, summaryFormat);
        if (options.recording && OutputFile::areOne(*options.jsonFile, *options.recording)) {
            throw Error(ErrorKind::InvalidArgument,
                        "--json-out and --record name one file. Give each its own.");
        }
    }
    return options.budget || options.recording || options.jsonFile;
}

/// Whichever interruption exceeds the budget is long enough to have a timeline.
BudgetCheck::BudgetCheck(const Options& options, Client& client, const CpuSet& cpus, Pid command)
    : options_(options), command_(command), cgroup_(cgroupOf(command).value_or("")),
      trace_(client) {
    const Budget budget = options.budget.value_or(Budget{});
    startTrace(trace_, cpus, command,
               {.thresholdNs =
                    std::min(budget.longestNs.value_or(UINT64_MAX), TraceOptions::usualThresholdNs),
                .stacks = options.stacks,
                .admission = true,
                .cycles = CycleOptions{budget.lateNs.value_or(0), options.thread}});
    beginRecording(trace_.recording(), options, cpus, Source::Ebpf, trace_.status());
    trace_.onSample([this](const Sample& sample) { onSample(sample); });
}

bool BudgetCheck::isExceededIn(const Sample& sample) const {
    return options_.budget && !options_.budget->exceededBy(Budget::Spent::in(sample)).empty();
}

void BudgetCheck::onSample(const Sample& sample) {
    const auto cgroup = cgroupOf(command_); // One that has ended can show in any.
    const auto stat =
        cgroup && *cgroup != cgroup_ ? TaskStat::read({command_, command_}) : std::nullopt;
    if (stat && !stat->isExiting()) {
        trace_.noteFlaw("The command left the protected CPUs.");
    }
    if (options_.keepNs && isExceededIn(sample) && isExceededIn(trace_.total())) {
        trace_.recording().save();
    }
}

void BudgetCheck::printNoise(const Budget& budget) const {
    const Sample& total = trace_.total();
    const auto spent = Budget::Spent::in(total);
    const auto exceeded = budget.exceededBy(spent);
    for (const CpuSample& cpu : total.cpus) {
        if (exceeded.size() > (contains(exceeded, "late") ? 1 : 0) && cpu.interruptions) {
            console::print(stderr, "\nCPU {}", cpu.cpu);
            printInterruptions(*cpu.interruptions, stderr, {}, total.deadlines.has_value());
        }
    }
    if (total.deadlines) {
        printDeadlines(*total.deadlines, stderr);
    }
    if (total.waits) {
        printWaits(*total.waits, stderr);
    }

    Table table({"NOISE", ">MET", ">BUDGET", ""});
    const auto add = [&](const char* name, auto amount, const auto& limit, const auto& format) {
        table.add({name, format(amount), limit ? format(*limit) : "-",
                   contains(exceeded, name) ? "exceeded" : ""});
    };
    add("longest", spent.longestNs, budget.longestNs, formatDuration);
    add("stolen", spent.stolenShare, budget.stolenShare,
        [](double share) { return fmt::format("{:.4f}%", share * 100); });
    add("switches", spent.switches, budget.switches, formatCount);
    if (budget.lateNs) {
        add("late", spent.lateNs, budget.lateNs, formatDuration);
    }
    console::print(stderr, "\n");
    table.print("", stderr);
}

int BudgetCheck::judge(const Budget& budget, int commandStatus) {
    const Sample& total = trace_.total();
    printNoise(budget);
    if (const auto exceeded = budget.exceededBy(Budget::Spent::in(total)); !exceeded.empty()) {
        warn(fmt::format("Over budget: {}.", fmt::join(exceeded, ", ")) +
             (commandStatus != 0 ? fmt::format(" The command ended with status {}.", commandStatus)
                                 : ""));
        return exitOverBudget;
    }
    const Deadlines deadlines = total.deadlines.value_or(Deadlines{});
    if (budget.lateNs && deadlines.cycles == 0) {
        trace_.noteFlaw("The command had no cycle to hold to late=.");
    } else if (budget.lateNs && deadlines.endingNs > *budget.lateNs &&
               10 * deadlines.endingNs > total.cpus.at(0).intervalNs) {
        trace_.noteFlaw(
            "For over a tenth of its time, the command was in a last cycle that never ended.");
    } else if (!budget.lateNs && total.waits.value_or(Waits{}).throttledNs > 0) {
        trace_.noteFlaw("The command was throttled, which only late=TIME covers.");
    }
    if (const auto& flaw = trace_.flaw()) {
        warn(fmt::format("The budget could not be checked in full. {}", *flaw));
        return commandStatus != 0 ? commandStatus : exitFailed;
    }
    warn("Within budget." + (budget.lateNs ? "" : uncoveredIn(total.waits.value_or(Waits{}))));
    return commandStatus;
}

int BudgetCheck::conclude(int commandStatus) {
    trace_.finish();
    LiveRecording& recording = trace_.recording();
    if (options_.keepNs && !recording.hasSaved() && isExceededIn(trace_.total())) {
        recording.save();
    }
    const int status = options_.budget ? judge(*options_.budget, commandStatus) : commandStatus;
    const bool isRecorded = endRecording(recording);
    const auto saved = attempt([&] { saveJson(commandStatus); });
    if (!saved.ok()) {
        warn(saved.message());
    }
    return (isRecorded && saved.ok()) || status != 0 ? status : exitFailed;
}

void BudgetCheck::saveJson(int commandStatus) const {
    if (!options_.jsonFile) {
        return;
    }
    Json document = summaryJson(trace_.total(), trace_.status().unavailable);
    document["exit_status"] = commandStatus;
    document["exceeded"] =
        options_.budget ? Json(options_.budget->exceededBy(Budget::Spent::in(trace_.total())))
                        : Json();
    document["caveats"] = trace_.flaw() ? Json::array({trace_.flaw().value_or("")}) : Json::array();
    save(*options_.jsonFile, summaryFormat, Access::ownerOnly(),
         [&](OutputFile& file) { file.write(document.dump(2) + "\n"); });
}

} // namespace coreshield
