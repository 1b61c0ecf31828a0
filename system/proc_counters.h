// The kernel's own per-CPU event counts.
#pragma once

#include "model/sample.h"

#include <map>

namespace coreshield {

/// /proc/interrupts or /proc/softirqs.
struct CounterTable {
    struct Row {
        std::string name;                  // "24", "LOC", "NET_RX"
        std::string description;           // The device of an IRQ line, or the kernel's own words.
        std::vector<std::uint32_t> counts; // One per column. They wrap.
    };

    /// Leaves out rows that have no count per CPU, such as ERR.
    static CounterTable parse(std::string_view text);

    std::vector<Cpu> columns;
    std::vector<Row> rows;
};

/// What was counted between two readings, which must outlive it. Rows and columns come and go with
/// devices and CPUs, so both are matched by name.
class CounterDelta {
public:
    CounterDelta(const CounterTable& before, const CounterTable& after);

    /// The rows that count interrupts and have grown.
    std::vector<InterruptUsage> on(Cpu cpu) const;

private:
    const CounterTable& before_;
    const CounterTable& after_;
    std::vector<std::pair<const CounterTable::Row*, const CounterTable::Row*>> pairs_;
};

/// From /proc/schedstat: how often each CPU switched to a task. Switches to idle are not counted.
std::map<Cpu, std::uint64_t> parseTaskSwitches(std::string_view schedstat);

struct CpuTicks {
    std::uint64_t stealNsSince(const CpuTicks& earlier) const;
    /// From 0 to 1.
    double busyShareSince(const CpuTicks& earlier) const;

    std::uint64_t busy = 0;
    std::uint64_t idle = 0; // With I/O wait, and steal time.
    std::uint64_t steal = 0;
};

/// From /proc/stat.
std::map<Cpu, CpuTicks> parseCpuTicks(std::string_view stat);
/// Whether any CPU has had steal time.
bool reportsSteal(const std::map<Cpu, CpuTicks>& ticks);

} // namespace coreshield
