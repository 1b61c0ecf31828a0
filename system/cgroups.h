// The cgroup hierarchy that has the cpuset controller: the unified one, or cgroup v1's own.
// A cgroup is named by its path there, as in /proc/PID/cgroup.
#pragma once

#include "system/process.h"

namespace coreshield {

bool usesCgroupV1();
/// False also where cgroup v1 has the other controllers, and leaves cpusets to a second mount.
bool usesOneHierarchy();
/// Whether a cgroup below the top level can be a partition by itself.
bool hasRemotePartitions();
Path cgroupFolder(std::string_view cgroup);
/// The same in the hierarchy in which systemd keeps its units.
Path unitFolder(std::string_view unitPath);
/// As eBPF sees it; 0 if there is no such cgroup. No later cgroup has the same.
std::uint64_t cgroupId(std::string_view cgroup);

/// Whether `cgroup` is `ancestor`, or lies below it.
bool isWithin(std::string_view cgroup, std::string_view ancestor);
std::string parentOf(std::string_view cgroup);
/// Whether systemd has left all below `cgroup` to its unit.
bool isDelegated(std::string_view cgroup);

/// For cgroup.controllers and cgroup.subtree_control.
bool listsCpuset(std::string_view cgroup, const char* file);

/// The cgroup of a thread, or of a process's first thread.
std::optional<std::string> cgroupOf(Pid tid);
/// The path that systemd gave it, such as "/system.slice/cron.service", under either version.
std::string unitPathOf(Pid tid);

/// Whether the threads of one process can be inside and outside it at once.
bool takesSingleThreads(std::string_view cgroup);

std::vector<std::string> childrenOf(std::string_view cgroup);
/// `cgroup` and all below it, parents first.
std::vector<std::string> cgroupsFrom(std::string_view cgroup);
/// The threads in a cgroup and all below it.
std::vector<Pid> threadsIn(std::string_view cgroup);
/// The processes that have a thread there.
std::vector<Pid> processesIn(std::string_view cgroup);
/// The same for a path that unitPathOf() gives.
std::vector<Pid> processesOfUnit(std::string_view unitPath);

} // namespace coreshield
