// Who relies on some CPUs, and would lose them to a protection.
#pragma once

#include "common/status.h"

namespace coreshield {

/// A process, or one thread of it, that is pinned to nothing but the CPUs in question.
struct Resident {
    static void fields(auto& self, auto&& visit) {
        visit("pid", self.pid);
        visit("tid", self.tid);
        visit("name", self.name);
        visit("cpus", self.cpus);
    }

    /// "jackd (PID 700)" or "audio (thread 704 of PID 700)"
    std::string label() const { return taskLabel(name, {pid, tid}); }
    /// The command that admits it.
    std::string admitLine() const;

    Pid pid = 0;
    Pid tid = 0; // 0 for the whole process.
    std::string name;
    CpuSet cpus;
};

struct Residents {
    /// With `keepsPinned`, what is pinned there will be admitted, and so loses nothing.
    static Residents find(const CpuSet& cpus, bool keepsPinned = false);

    std::vector<Resident> pinned;
    /// Services, containers and VMs that were given any of the CPUs, running or not.
    std::vector<Note> warnings;
};

/// "service", "container" or "vm"; empty for any other program.
std::string_view kindOfTenant(std::string_view unitPath, std::string_view processName);

/// The CPUs that a unit's files give it through CPUAffinity=, in the order that systemd reads them.
CpuSet affinityInUnit(const std::vector<std::string>& files);

} // namespace coreshield
