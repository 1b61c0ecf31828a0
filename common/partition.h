// Core Shield's cpuset partitions, as the kernel shows them to any user.
#pragma once

#include "common/process.h"

namespace coreshield {

/// The folder of a cgroup, given its path as in /proc/PID/cgroup.
Path cgroupFolder(std::string_view cgroup);

/// The processes or threads in a cgroup and all below it.
std::vector<Pid> processesIn(std::string_view cgroup);
std::vector<Pid> threadsIn(std::string_view cgroup);

struct Partition {
    /// The top-level cgroup for a partition of `cpus`. Under systemd it is also a slice.
    static std::string cgroupFor(const CpuSet& cpus);
    static Partition read(const std::string& cgroup);

    /// Why the kernel does not keep other tasks off exactly `wanted`; empty if it does.
    std::string flaw(const CpuSet& wanted) const;

    bool operator==(const Partition&) const = default;

    std::string cgroup;
    std::uint64_t id = 0; // As eBPF sees it; 0 if the cgroup is gone.
    std::string type;     // Such as "isolated", or "root invalid (<reason>)".
    CpuSet requested;
    CpuSet effective;
};

std::vector<Partition> findPartitions();
CpuSet cpusOf(const std::vector<Partition>& partitions);

} // namespace coreshield
