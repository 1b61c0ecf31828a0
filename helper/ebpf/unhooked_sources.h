#pragma once

#include "helper/ebpf/cpu_ledger.h"
#include "system/proc_counters.h"

#include <set>

namespace coreshield {

struct Note;

/// Counts from /proc/interrupts what no program could be attached to. It cannot time them.
class UnhookedSources {
public:
    explicit UnhookedSources(const std::set<std::string>& rows);

    /// These are watched from now on.
    void start(const CpuSet& cpus);
    /// Adds what came since it last looked. While nothing comes, it looks only at every tenth call,
    /// unless `isLast`: the file can be megabytes long.
    void addTo(std::map<Cpu, CpuReading>& readings, bool isLast);
    /// Empty if this machine has no such source.
    std::optional<Note> note() const;

private:
    CounterTable read() const;
    /// The other CPUs keep what they have not reported yet.
    void advance(const CpuSet& cpus, CounterTable now);

    std::set<std::string> rows_;
    CounterTable last_;
    unsigned callsToSkip_ = 0;
};

} // namespace coreshield
