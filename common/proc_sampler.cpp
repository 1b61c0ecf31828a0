#include "common/proc_sampler.h"

#include "common/clock.h"

#include <algorithm>
#include <unordered_map>

namespace coreshield {
namespace {

std::optional<std::size_t> columnOf(const CounterTable& table, Cpu cpu) {
    const auto found = std::ranges::find(table.columns, cpu);
    if (found == table.columns.end()) {
        return std::nullopt;
    }
    return static_cast<std::size_t>(found - table.columns.begin());
}

/// Rows and columns come and go with devices and CPUs, so both are matched by name.
std::vector<InterruptUsage> growth(const CounterTable& before, const CounterTable& after, Cpu cpu) {
    const auto oldColumn = columnOf(before, cpu);
    const auto newColumn = columnOf(after, cpu);
    if (!oldColumn || !newColumn) {
        return {};
    }
    std::unordered_map<std::string_view, std::uint32_t> oldCounts;
    for (const auto& row : before.rows) {
        oldCounts[row.name] = row.counts[*oldColumn];
    }
    std::vector<InterruptUsage> rows;
    for (const auto& row : after.rows) {
        const auto old = oldCounts.find(row.name);
        if (old == oldCounts.end() || !countsInterrupts(row.name)) {
            continue;
        }
        // Unsigned subtraction bridges a wrap. A step of half the range is no wrap: the line was
        // freed and handed out again, and has started from zero.
        const std::uint32_t step = row.counts[*newColumn] - old->second;
        const std::uint32_t count = step < (1U << 31) ? step : row.counts[*newColumn];
        if (count > 0) {
            rows.push_back({.name = row.name, .description = row.description, .count = count});
        }
    }
    return rows;
}

} // namespace

ProcSampler::ProcSampler(Path root) : root_(std::move(root)), last_(read()) {}

ProcSampler::Reading ProcSampler::read() const {
    return {.monotonicNs = monotonicNs(),
            .interrupts = CounterTable::parse(readFile(root_ / "proc/interrupts")),
            .softirqs = CounterTable::parse(readFile(root_ / "proc/softirqs")),
            .switches = parseTaskSwitches(readValue(root_ / "proc/schedstat"))};
}

Sample ProcSampler::sample(const CpuSet& cpus) {
    const Reading before = std::exchange(last_, read());
    Sample sample{.source = Source::Proc, .monotonicNs = last_.monotonicNs};
    for (const Cpu cpu : cpus.list()) {
        CpuSample one{.cpu = cpu, .intervalNs = last_.monotonicNs - before.monotonicNs};
        for (auto& row : growth(before.interrupts, last_.interrupts, cpu)) {
            if (row.name == "NMI") {
                one.nmis = row.count;
            } else {
                one.hardIrqs += row.count;
                one.hardSources.push_back(std::move(row));
            }
        }
        one.softSources = growth(before.softirqs, last_.softirqs, cpu);
        for (const auto& row : one.softSources) {
            one.softIrqs += row.count;
        }
        if (before.switches.contains(cpu) && last_.switches.contains(cpu)) {
            one.contextSwitches = last_.switches.at(cpu) - before.switches.at(cpu);
        }
        one.tidy(0);
        sample.cpus.push_back(std::move(one));
    }
    return sample;
}

} // namespace coreshield
