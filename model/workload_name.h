#pragma once

#include "base/cpu_set.h"
#include "base/ids.h"

#include <array>

namespace coreshield {

/// A workload, as a user names it.
struct WorkloadName {
    enum class Kind { Process, Thread, Unit, Container, Vm };

    /// A TID of 0 means the whole process.
    static WorkloadName of(ThreadId task);

    /// What `name` spells, if that is a number.
    std::optional<Pid> number() const;
    /// "process 700", "the unit cron.service"
    std::string label() const;
    bool operator==(const WorkloadName&) const = default;

    Kind kind = Kind::Process;
    std::string name; // A PID or TID, a unit's name, a container's ID, or a VM's name or PID.
};

constexpr auto namesOf(WorkloadName::Kind /*tag*/) {
    return std::array{"process", "thread", "unit", "container", "vm"};
}

} // namespace coreshield
