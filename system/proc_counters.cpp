#include "system/proc_counters.h"

#include "base/text.h"

#include <algorithm>
#include <array>
#include <unordered_map>

namespace coreshield {
namespace {

/// A line reads "<chip> <hardware number and trigger>  <devices>". Its last gap of two spaces
/// precedes the devices, whose names may hold single spaces.
std::string_view devicesOf(std::string_view description) {
    const auto gap = description.rfind("  ");
    return gap == std::string_view::npos ? description : description.substr(gap + 2);
}

std::optional<CounterTable::Row> parseRow(std::string_view line, std::size_t columns) {
    const auto [label, tail] = cut(line, ':');
    const auto name = trimmed(label);
    // These have one machine-wide count, which would pass for a column when one CPU is online.
    if (!tail || name == "ERR" || name == "MIS" || name == "Err") {
        return std::nullopt;
    }
    CounterTable::Row row{.name = printable(name, 32)};
    row.counts.reserve(columns);
    auto rest = *tail;
    while (row.counts.size() < columns) {
        rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
        const auto word = rest.substr(0, rest.find(' '));
        const auto count = toNumber<std::uint64_t>(word);
        if (!count) {
            return std::nullopt;
        }
        row.counts.push_back(static_cast<std::uint32_t>(*count));
        rest.remove_prefix(word.size());
    }
    rest = trimmed(rest);
    row.description = printable(isDecimal(name) ? devicesOf(rest) : rest, 80);
    return row;
}

/// Unsigned subtraction bridges a wrap. A step of half the range is no wrap: the line was freed and
/// handed out again, and has started from zero.
std::uint32_t growthOf(std::uint32_t before, std::uint32_t after) {
    return after - before < (1U << 31) ? after - before : after;
}

bool countsInterrupts(std::string_view rowName) {
    // TLB is part of CAL, and PMI of NMI. MCP is a timer's poll, RTR a retried register read.
    constexpr std::array<std::string_view, 4> others{"TLB", "PMI", "MCP", "RTR"};
    return std::ranges::find(others, rowName) == others.end();
}

std::optional<std::size_t> columnOf(const CounterTable& table, Cpu cpu) {
    const auto found = std::ranges::find(table.columns, cpu);
    if (found == table.columns.end()) {
        return std::nullopt;
    }
    return static_cast<std::size_t>(found - table.columns.begin());
}

} // namespace

CounterTable CounterTable::parse(std::string_view text) {
    const auto [header, body] = cut(text, '\n');
    CounterTable table;
    for (const auto word : split(header)) {
        if (const auto cpu =
                word.starts_with("CPU") ? toNumber<Cpu>(word.substr(3)) : std::nullopt) {
            table.columns.push_back(*cpu);
        }
    }
    for (const auto line : split(body.value_or(""), "\n")) {
        if (auto row = parseRow(line, table.columns.size())) {
            table.rows.push_back(std::move(*row));
        }
    }
    return table;
}

CounterDelta::CounterDelta(const CounterTable& before, const CounterTable& after)
    : before_(before), after_(after) {
    std::unordered_map<std::string_view, const CounterTable::Row*> byName;
    for (const auto& row : before.rows) {
        byName[row.name] = &row;
    }
    for (const auto& row : after.rows) {
        if (const auto old = byName.find(row.name);
            old != byName.end() && countsInterrupts(row.name)) {
            pairs_.emplace_back(old->second, &row);
        }
    }
}

std::vector<InterruptUsage> CounterDelta::on(Cpu cpu) const {
    const auto oldColumn = columnOf(before_, cpu);
    const auto newColumn = columnOf(after_, cpu);
    if (!oldColumn || !newColumn) {
        return {};
    }
    std::vector<InterruptUsage> rows;
    for (const auto& [old, row] : pairs_) {
        const std::uint32_t count = growthOf(old->counts[*oldColumn], row->counts[*newColumn]);
        if (count > 0) {
            rows.push_back({.name = row->name, .description = row->description, .count = count});
        }
    }
    return rows;
}

std::map<Cpu, std::uint64_t> parseTaskSwitches(std::string_view schedstat) {
    std::map<Cpu, std::uint64_t> switches;
    for (const auto line : split(schedstat, "\n")) {
        const auto words = line.starts_with("cpu") ? split(line) : std::vector<std::string_view>{};
        if (words.size() < 10) {
            continue;
        }
        const auto cpu = toNumber<Cpu>(words[0].substr(3));
        const auto count = toNumber<std::uint64_t>(words[9]);
        if (cpu && count) {
            switches[*cpu] = *count;
        }
    }
    return switches;
}

std::map<Cpu, CpuTicks> parseCpuTicks(std::string_view stat) {
    std::map<Cpu, CpuTicks> ticks;
    for (const auto line : split(stat, "\n")) {
        const auto words = line.starts_with("cpu") ? split(line) : std::vector<std::string_view>{};
        const auto field = [&](std::size_t index) {
            return toNumber<std::uint64_t>(words[index]).value_or(0);
        };
        if (const auto cpu = words.size() > 8 ? toNumber<Cpu>(words[0].substr(3)) : std::nullopt) {
            ticks[*cpu] = {.busy = field(1) + field(2) + field(3) + field(6) + field(7),
                           .idle = field(4) + field(5) + field(8),
                           .steal = field(8)};
        }
    }
    return ticks;
}

double CpuTicks::busyShareSince(const CpuTicks& earlier) const {
    const auto gained = [](std::uint64_t before,
                           std::uint64_t after) { // Idle time can go backwards.
        return after > before ? static_cast<double>(after - before) : 0;
    };
    const double worked = gained(earlier.busy, busy);
    return worked > 0 ? worked / (worked + gained(earlier.idle, idle)) : 0;
}

std::uint64_t CpuTicks::stealNsSince(const CpuTicks& earlier) const {
    constexpr std::uint64_t nsPerTick = 10'000'000; // USER_HZ is 100.
    return steal > earlier.steal ? (steal - earlier.steal) * nsPerTick : 0;
}

bool reportsSteal(const std::map<Cpu, CpuTicks>& ticks) {
    return std::ranges::any_of(ticks, [](const auto& each) { return each.second.steal > 0; });
}

} // namespace coreshield
