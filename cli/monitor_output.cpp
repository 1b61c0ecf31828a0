#include "cli/monitor_output.h"

#include "base/text.h"
#include "cli/console.h"
#include "cli/miss_output.h"
#include "cli/table.h"
#include "cli/trace_output.h"

#include <fmt/format.h>
#include <ranges>

namespace coreshield {
namespace {

constexpr std::size_t summaryRows = 12;
constexpr const char* liveFormat = "{:>6} {:>4} {:>10} {:>10} {:>10} {:>9} {:>9}  {}\n";

std::string rate(const CpuSample& cpu, std::uint64_t count) {
    return formatRate(cpu.perSecond(count));
}

std::string share(const CpuSample& cpu, std::uint64_t ns) {
    return formatShare(cpu.shareOf(ns));
}

std::string busiestOther(const CpuSample& cpu) {
    if (const std::uint64_t ns = cpu.offlineNs.value_or(0); ns > 0) {
        return fmt::format("(offline {})", share(cpu, ns));
    }
    const TaskUsage* task = cpu.busiestOther();
    return task == nullptr ? "-" : fmt::format("{} {}", task->name, share(cpu, task->runNs));
}

void printTasks(const CpuSample& cpu) {
    if (cpu.tasks.empty()) {
        return;
    }
    Table table({">PID", ">TID", "TASK", ">SWITCHES", ">RUN TIME", ">SHARE", ""});
    for (const TaskUsage& task : cpu.tasks) {
        const auto id = [&](Pid number) { return task.tid == 0 ? "" : std::to_string(number); };
        std::string kind = task.kernel ? "kernel" : "";
        if (const VcpuUsage* vcpu = cpu.vcpuRunBy(task)) {
            kind = (task.workload ? "workload, " : "") + vcpu->label();
        } else if (task.workload) {
            kind = "workload";
        }
        table.add({id(task.pid), id(task.tid), task.name, formatCount(task.switches),
                   formatDuration(task.runNs), share(cpu, task.runNs), kind});
    }
    console::print("\n");
    table.print("  ");
}

void printInterrupts(const CpuSample& cpu) {
    if (cpu.hardSources.empty() && cpu.softSources.empty() && cpu.hypercalls.empty()) {
        return;
    }
    Table table({"INTERRUPT", ">COUNT", ">TIME", ""});
    const auto addRows = [&](const std::vector<InterruptUsage>& rows, const char* kind) {
        for (const auto& row : rows | std::views::take(summaryRows)) {
            table.add({row.name, formatCount(row.count), row.ns > 0 ? formatDuration(row.ns) : "-",
                       row.description.empty() ? kind : row.description});
        }
        if (rows.size() > summaryRows) {
            table.add({"…", "", "", fmt::format("{} more, in --json", rows.size() - summaryRows)});
        }
    };
    addRows(cpu.hardSources, "Hard IRQ");
    addRows(cpu.softSources, "Soft IRQ");
    addRows(cpu.hypercalls, "Hypercall");
    console::print("\n");
    table.print("  ");
}

void printExits(const VcpuUsage& vcpu) {
    Table table({"KIND", "REASON", ">COUNT", ">TIME", ">MEAN", ">LONGEST"});
    for (const auto& [kind, rows] :
         {std::pair("exit", &vcpu.exits), std::pair("hypercall", &vcpu.hypercalls),
          std::pair("return", &vcpu.returns)}) {
        for (const ExitStats& row : *rows) {
            const auto time = [&](std::uint64_t ns) {
                return row.ns > 0 ? formatDuration(ns) : "-";
            };
            table.add({kind, row.name.empty() ? "(the rest)" : row.name, formatCount(row.count),
                       time(row.ns), time(row.ns / std::max<std::uint64_t>(row.count, 1)),
                       time(row.worstNs)});
        }
    }
    console::print("\n  {}\n",
                   vcpu.tid == 0 ? vcpu.label() : taskLabel(vcpu.label(), {vcpu.pid, vcpu.tid}));
    table.print("    ");
}

void printExits(const CpuSample& cpu) {
    bool any = false;
    for (const VcpuUsage& vcpu : cpu.vcpus) {
        if (!vcpu.exits.empty() || !vcpu.returns.empty()) {
            printExits(vcpu);
            any = true;
        }
    }
    console::print("\n  {}\n",
                   any ? "Each lasts until the guest runs again, so a halt includes its sleep. "
                         "Hypercalls, and\n  returns to user space, lie inside exits."
                       : "No VM exits were counted here.");
}

void printCpu(CpuSample cpu, const Sample& total, const TraceFormatter& formatter) {
    console::print("\nCPU {} over {}, from {}\n", cpu.cpu, formatDuration(cpu.intervalNs),
                   total.source == Source::Ebpf ? "eBPF" : "/proc");
    if (const auto ownership = cpu.ownership(); ownership && cpu.workload) {
        console::print("  Ownership  {}: the workload ran {}, and {} was stolen from it\n",
                       formatShare(*ownership), formatDuration(cpu.workload->runNs),
                       formatDuration(cpu.workload->stolenNs));
    } else if (cpu.time) {
        console::print("  Ownership  none: {}\n",
                       cpu.workload ? "no workload wanted to run here"
                                    : "no workload was named with --workload PID");
    }
    if (const auto& time = cpu.time) {
        console::print("  Time       tasks {}, hard IRQs {}, soft IRQs {}, NMIs {}, idle {}{}\n",
                       share(cpu, time->taskNs), share(cpu, time->hardIrqNs),
                       share(cpu, time->softIrqNs), share(cpu, time->nmiNs),
                       share(cpu, time->idleNs),
                       time->offlineNs > 0 ? ", offline " + share(cpu, time->offlineNs) : "");
    }
    if (const std::uint64_t ns = cpu.offlineNs.value_or(0); ns > 0) {
        console::print("  Offline    {} of that time\n", formatDuration(ns));
    }
    console::print("  Events     context switches {}, hard IRQs {}, soft IRQs {}, NMIs {}\n",
                   cpu.contextSwitches ? formatCount(*cpu.contextSwitches) : "unknown",
                   formatCount(cpu.hardIrqs), formatCount(cpu.softIrqs), formatCount(cpu.nmis));
    if (const auto& steal = cpu.steal) {
        console::print(
            "  Steal      {}: the host took {} from this virtual CPU, in steps of 10 ms\n",
            formatShare(steal->share()), formatDuration(steal->ns));
    }
    cpu.tidy(summaryRows);
    printTasks(cpu);
    printInterrupts(cpu);
    if (cpu.exitsIntervalNs) {
        printExits(cpu);
    }
    if (cpu.interruptions) {
        printInterruptions(*cpu.interruptions, stdout, formatter, total.deadlines.has_value());
    }
}

} // namespace

void printLiveHeadings() {
    console::print(fmt::runtime(liveFormat), "TIME", "CPU", "SWITCHES/s", "HARD IRQ/s",
                   "SOFT IRQ/s", "OWNERSHIP", "STOLEN", "BUSIEST OTHER TASK");
}

void printLiveLines(const Sample& sample, double atSeconds) {
    for (const CpuSample& cpu : sample.cpus) {
        const auto ownership = cpu.ownership();
        console::print(
            fmt::runtime(liveFormat), fmt::format("{:.0f}s", atSeconds), cpu.cpu,
            cpu.contextSwitches ? rate(cpu, *cpu.contextSwitches) : "-", rate(cpu, cpu.hardIrqs),
            rate(cpu, cpu.softIrqs), ownership ? formatShare(*ownership) : "-",
            cpu.workload ? formatDuration(cpu.workload->stolenNs) : "-", busiestOther(cpu));
    }
    if (sample.deadlines) {
        printNewMisses(*sample.deadlines);
    }
}

void printSummary(const Sample& total, const TraceFormatter& formatter) {
    for (const CpuSample& cpu : total.cpus) {
        printCpu(cpu, total, formatter);
    }
    if (total.waits) {
        printWaits(*total.waits, stdout);
    }
    if (total.deadlines) {
        printDeadlines(*total.deadlines, stdout, formatter);
    }
    if (const auto flaw = total.waits ? total.waits->flaw() : std::nullopt) {
        console::print("\n{}\n", *flaw);
    }
    if (total.lostEvents > 0) {
        console::print("\n{} events were lost, so some rows are too low.\n",
                       formatCount(total.lostEvents));
    }
}

Json summaryJson(const Sample& total, const std::vector<Note>& unavailable,
                 const TraceFormatter& formatter) {
    Json document = toJson(total);
    for (std::size_t index = 0; index < total.cpus.size(); ++index) {
        const CpuSample& cpu = total.cpus[index];
        Json& entry = document["cpus"][index];
        entry["stolen_ns"] =
            cpu.time ? Json(cpu.workload.value_or(WorkloadTime{}).stolenNs) : Json();
        entry["ownership"] = toJson(cpu.ownership());
        for (const char* key : {"hard_irq_sources", "soft_irq_sources", "hypercalls"}) {
            for (Json& row : entry[key]) {
                row["ns"] = cpu.time ? row["ns"] : Json();
            }
        }
    }
    document["unix_ns"] = formatter.unixNs(total.monotonicNs);
    document["unavailable"] = toJson(unavailable);
    return document;
}

} // namespace coreshield
