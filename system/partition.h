// cpuset partitions, as the kernel shows them to any user.
#pragma once

#include "system/cgroups.h"
#include "system/machine.h"

namespace coreshield {

struct Partition {
    static Partition read(const std::string& cgroup);

    /// Why it does not hold exactly `wanted`; empty if it does.
    std::string flaw(const CpuSet& wanted) const;

    std::string cgroup;
    std::string type; // Such as "isolated", or "root invalid (<reason>)"; empty with no controller.
    CpuSet requested;
    CpuSet effective;
};

} // namespace coreshield
