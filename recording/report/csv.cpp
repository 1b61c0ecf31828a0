#include "base/text.h"
#include "recording/report/report.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

namespace coreshield::report {
namespace {

using Cells = std::vector<std::pair<const char*, std::string>>;

/// Each with its heading. What was not measured is empty.
Cells cellsOf(const Digest& digest, const Sample& sample, const CpuSample& cpu) {
    const auto part = [](const auto& whole, auto member) {
        return whole ? std::to_string(std::invoke(member, *whole)) : "";
    };
    const std::uint64_t unixMs = digest.recording.unixNsAt(sample.monotonicNs) / 1'000'000;
    const auto ownership = cpu.ownership();
    const TaskUsage* other = cpu.busiestOther();
    const auto& traced = cpu.interruptions;
    const bool isFirst = &cpu == sample.cpus.data(); // It has the figures of no one CPU.
    return {
        {"time", fmt::format("{:%FT%T}.{:03}Z",
                             fmt::gmtime(static_cast<std::time_t>(unixMs / 1000)), unixMs % 1000)},
        {"seconds", fmt::format("{:.3f}", digest.secondsAt(sample.monotonicNs))},
        {"cpu", std::to_string(cpu.cpu)},
        {"interval_ns", std::to_string(cpu.intervalNs)},
        {"context_switches", part(cpu.contextSwitches, std::identity{})},
        {"hard_irqs", std::to_string(cpu.hardIrqs)},
        {"soft_irqs", std::to_string(cpu.softIrqs)},
        {"nmis", std::to_string(cpu.nmis)},
        {"task_ns", part(cpu.time, &TimeSplit::taskNs)},
        {"hard_irq_ns", part(cpu.time, &TimeSplit::hardIrqNs)},
        {"soft_irq_ns", part(cpu.time, &TimeSplit::softIrqNs)},
        {"nmi_ns", part(cpu.time, &TimeSplit::nmiNs)},
        {"idle_ns", part(cpu.time, &TimeSplit::idleNs)},
        {"run_ns", part(cpu.workload, &WorkloadTime::runNs)},
        {"stolen_ns", part(cpu.workload, &WorkloadTime::stolenNs)},
        {"ownership", ownership ? fmt::format("{:.6f}", *ownership) : ""},
        {"interruptions", traced ? std::to_string(traced->lengths.count) : ""},
        {"longest_ns", traced ? std::to_string(traced->lengths.maxNs) : ""},
        {"longest_cause", traced && !traced->records.empty()
                              ? tableCell(traced->records[0].mainCause().label())
                              : ""},
        {"busiest_other_task", other != nullptr ? tableCell(other->name) : ""},
        {"lost_events",
         std::to_string((isFirst ? sample.lostEvents : 0) + (traced ? traced->lostEvents : 0))},
        {"offline_ns", part(cpu.offlineNs, std::identity{})},
        {"cycles", isFirst ? part(sample.deadlines, &Deadlines::cycles) : ""},
        {"missed", isFirst ? part(sample.deadlines, &Deadlines::missed) : ""}};
}

std::string lineOf(const Cells& cells, auto part) {
    std::string line;
    for (const auto& cell : cells) {
        line.append(cell.*part).push_back(',');
    }
    line.back() = '\n';
    return line;
}

} // namespace

void writeCsv(const Digest& digest, const Sink& sink) {
    sink(lineOf(cellsOf(digest, {}, {}), &Cells::value_type::first));
    digest.recording.readSamples(digest.range, [&](const Sample& sample) {
        for (const CpuSample& cpu : sample.cpus) {
            sink(lineOf(cellsOf(digest, sample, cpu), &Cells::value_type::second));
        }
    });
}

} // namespace coreshield::report
