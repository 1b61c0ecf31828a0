// Core Shield's cpuset partitions, as the kernel shows them to any user.
#pragma once

#include "common/kernel/cgroups.h"
#include "common/kernel/machine.h"
#include "common/protect_options.h"

namespace coreshield {

/// On cgroup v1 it is an ordinary cpuset, which holds the workloads in and keeps nobody out.
struct Partition {
    /// The top-level cgroup for a partition of `cpus`. Under systemd it is also a slice.
    static std::string cgroupFor(const CpuSet& cpus);
    /// Whether `cgroup` is one of these, or lies inside one.
    static bool contains(std::string_view cgroup);
    /// What to write to cpuset.cpus.partition.
    static std::string typeFor(const CpuSet& cpus, const ProtectOptions& options,
                               const Machine& machine);
    static Partition read(const std::string& cgroup);

    /// Why it does not hold exactly `wanted`; empty if it does.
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
/// Throws if `cpus` reaches beyond the protection of `held`, which it overlaps.
void requireWithin(const CpuSet& cpus, const CpuSet& held);

} // namespace coreshield
