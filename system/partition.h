// cpuset partitions, as the kernel shows them to any user.
#pragma once

#include "model/protect_options.h"
#include "system/cgroups.h"
#include "system/machine.h"

namespace coreshield {

struct Partition {
    /// Whether a partition of `cpus` is to have load balancing. isolcpus CPUs do not allow it.
    static bool isBalanced(const CpuSet& cpus, const ProtectOptions& options,
                           const Machine& machine);
    static Partition read(const std::string& cgroup);

    /// Why it does not hold exactly `wanted`; empty if it does.
    std::string flaw(const CpuSet& wanted) const;

    std::string cgroup;
    std::string type; // Such as "isolated", or "root invalid (<reason>)"; empty with no controller.
    CpuSet requested;
    CpuSet effective;
};

} // namespace coreshield
