#include "helper/ebpf/unhooked_sources.h"

#include "base/files.h"
#include "base/rows.h"
#include "model/status.h"

#include <fmt/ranges.h>

namespace coreshield {

UnhookedSources::UnhookedSources(const std::set<std::string>& rows) : rows_(rows), last_(read()) {
    std::erase_if(rows_, [this](const std::string& name) {
        return !contains(last_.rows, name, &CounterTable::Row::name);
    });
}

CounterTable UnhookedSources::read() const {
    CounterTable table = CounterTable::parse(rows_.empty() ? "" : readValue("/proc/interrupts"));
    std::erase_if(table.rows, [this](const auto& row) { return !rows_.contains(row.name); });
    return table;
}

void UnhookedSources::start(const CpuSet& cpus) {
    if (!cpus.empty()) {
        advance(cpus, read());
    }
}

void UnhookedSources::advance(const CpuSet& cpus, CounterTable now) {
    const bool isAlike = now.columns == last_.columns && now.rows.size() == last_.rows.size();
    for (std::size_t row = 0; isAlike && row < now.rows.size(); ++row) {
        for (std::size_t column = 0; column < now.columns.size(); ++column) {
            if (!cpus.contains(now.columns[column])) {
                now.rows[row].counts[column] = last_.rows[row].counts[column];
            }
        }
    }
    last_ = std::move(now);
}

void UnhookedSources::addTo(std::map<Cpu, CpuReading>& readings, bool isLast) {
    constexpr unsigned quietCalls = 9;
    if (callsToSkip_ > 0 && !isLast) {
        --callsToSkip_;
        return;
    }
    CounterTable now = read();
    const CounterDelta delta(last_, now);
    CpuSet cpus;
    callsToSkip_ = quietCalls;
    for (auto& [cpu, reading] : readings) {
        cpus.insert(cpu);
        for (const InterruptUsage& row : delta.on(cpu)) {
            reading.sample.addCounted(row);
            callsToSkip_ = 0;
        }
    }
    advance(cpus, std::move(now));
}

std::optional<Note> UnhookedSources::note() const {
    if (rows_.empty()) {
        return std::nullopt;
    }
    return Note{feature::interruptSource,
                fmt::format("This kernel refuses fentry or has no hook for these interrupts, so "
                            "they are counted from /proc, and neither timed nor traced: {}.",
                            fmt::join(rows_, ", ")),
                ""};
}

} // namespace coreshield
