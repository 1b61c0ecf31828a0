#pragma once

#include "bpf/monitor_abi.h"
#include "helper/ebpf/member_table.h"
#include "model/status.h"

#include <map>
#include <memory>
#include <set>

namespace coreshield {

/// bpf/monitor.bpf.c, loaded and attached for as long as this object lives.
class MonitorPrograms {
public:
    /// By CPU, then by TID or IRQ number.
    template <class Value>
    using Table = std::map<Cpu, std::map<std::uint32_t, Value>>;

    /// Throws if the kernel allows no monitoring. The text completes "…, because".
    MonitorPrograms();
    ~MonitorPrograms();

    /// Memory shared with the programs, which may be writing to it.
    cs_cpu& cpu(Cpu number);

    /// Clears all that is known of a CPU, which must not be watched.
    void clear(Cpu number);

    /// Attaches the hooks that only workloads need, if that has not been tried. They then stay.
    void followWaits();
    bool missesWaits() const;

    /// The index of each admission's workload, by the ID of its cgroup.
    void setAdmitted(const std::map<std::uint64_t, std::uint8_t>& workloads);
    /// Children enter it only after followWaits().
    MemberTable members();

    Table<cs_task> readTasks(const CpuSet& cpus);
    Table<cs_counter> readLines(const CpuSet& cpus);
    void removeTask(Cpu cpu, std::uint32_t tid);

    /// For the programs that name causes and follow cycles, which use these too.
    struct SharedMaps {
        int cpus = -1;
        int rings = -1;
        int members = -1;
    };
    SharedMaps sharedMaps() const;

    /// Events for which the kernel skipped a program, as it was already running on that CPU.
    std::uint64_t skippedRuns() const;
    /// The rows of /proc/interrupts whose sources could not be hooked.
    const std::set<std::string>& unhookedRows() const;

private:
    struct Objects;
    std::unique_ptr<Objects> objects_;
};

} // namespace coreshield
