#include "cli/budget_check.h"

#include "base/rows.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/placement.h"
#include "cli/table.h"
#include "cli/trace_output.h"
#include "system/cgroups.h"
#include "system/process.h"

#include <fmt/ranges.h>

namespace coreshield {

/// Whichever interruption exceeds the budget is long enough to have a timeline.
BudgetCheck::BudgetCheck(const Budget& budget, Client& client, const CpuSet& cpus, Pid command)
    : budget_(budget), command_(command), cgroup_(cgroupOf(command).value_or("")), trace_(client) {
    startTrace(trace_, cpus, 0,
               {std::min(budget.longestNs.value_or(UINT64_MAX), TraceOptions::usualThresholdNs)});
    trace_.onSample([this](const Sample& sample) { checkExclusiveUse(sample); });
}

/// To the helper, all that is admitted to a CPU is one workload, whose parts take nothing from each
/// other.
void BudgetCheck::checkExclusiveUse(const Sample& sample) {
    const auto isElsewhere = [this](ThreadId thread) {
        const auto cgroup = cgroupOf(thread.tid); // One that has ended can show in any.
        const auto stat = cgroup && *cgroup != cgroup_ ? TaskStat::read(thread) : std::nullopt;
        return stat && !stat->isExiting();
    };
    if (isElsewhere({command_, command_})) {
        trace_.noteFlaw("The command left the protected CPUs.");
    }
    for (const CpuSample& cpu : sample.cpus) {
        for (const TaskUsage& task : cpu.tasks) {
            if (task.workload && task.tid != 0 && isElsewhere({task.pid, task.tid})) {
                trace_.noteFlaw(fmt::format("{} ran on CPU {} as well, and its time counts as the "
                                            "command's. Give the command a CPU of its own.",
                                            taskLabel(task.name, {task.pid}), cpu.cpu));
            }
        }
    }
}

int BudgetCheck::conclude(int commandStatus) {
    trace_.finish();
    const auto spent = Budget::Spent::in(trace_.total());
    const auto exceeded = budget_.exceededBy(spent);
    for (const CpuSample& cpu : trace_.total().cpus) {
        if (!exceeded.empty() && cpu.interruptions) {
            console::print(stderr, "\nCPU {}", cpu.cpu);
            printInterruptions(*cpu.interruptions, stderr);
        }
    }

    Table table({"NOISE", ">MET", ">BUDGET", ""});
    const auto add = [&](const char* name, auto amount, const auto& limit, const auto& format) {
        table.add({name, format(amount), limit ? format(*limit) : "-",
                   contains(exceeded, name) ? "exceeded" : ""});
    };
    add("longest", spent.longestNs, budget_.longestNs, formatDuration);
    add("stolen", spent.stolenShare, budget_.stolenShare,
        [](double share) { return fmt::format("{:.4f}%", share * 100); });
    add("switches", spent.switches, budget_.switches, formatCount);
    console::print(stderr, "\n");
    table.print("", stderr);

    if (!exceeded.empty()) {
        warn(fmt::format("Over budget: {}.", fmt::join(exceeded, ", ")) +
             (commandStatus != 0 ? fmt::format(" The command ended with status {}.", commandStatus)
                                 : ""));
        return exitOverBudget;
    }
    if (const auto& flaw = trace_.flaw()) {
        warn(fmt::format("The budget could not be checked in full. {}", *flaw));
        return commandStatus != 0 ? commandStatus : exitFailed;
    }
    warn("Within budget.");
    return commandStatus;
}

} // namespace coreshield
