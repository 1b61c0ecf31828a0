// Services, containers and VMs, found by the names of their cgroups. No manager is asked.
#pragma once

#include "model/workload_name.h"
#include "system/cgroups.h"

namespace coreshield {

/// With ".service" added if it has no type, as systemctl does. Throws if no unit can have the name.
std::string completeUnitName(std::string_view typed);
/// In lower case. Throws unless it is 12 to 64 hexadecimal digits.
std::string checkedContainerId(std::string_view typed);

/// What `unitPath` belongs to: a VM, a container, or else its innermost unit.
std::optional<WorkloadName> tenantOf(std::string_view unitPath);
/// Whether the cgroup at the end of `unitPath` is the one of `subject`.
bool isCgroupOf(const WorkloadName& subject, std::string_view unitPath);
/// The name of the cgroup of a unit or a libvirt VM, but for any digits.
std::string cgroupNameOf(const WorkloadName& subject);

/// The cgroups that `user`'s own service manager has made, and then those of the system's. Nobody
/// else can choose their names.
std::vector<std::string> managedCgroups(std::optional<Uid> user);
/// The first of those that is `subject`'s, and has a process.
std::optional<std::string> findRunning(const WorkloadName& subject, std::optional<Uid> user);
/// Whether `unitPath` lies in a cgroup that findRunning() could give.
bool belongsTo(const WorkloadName& subject, std::optional<Uid> user, std::string_view unitPath);

} // namespace coreshield
