// Who is to hold each protected CPU, and how. It reads nothing and changes nothing.
#pragma once

#include "helper/protection/journal.h"

namespace coreshield {

/// What this kernel offers.
struct KernelFeatures {
    bool partitions = true;       // At the top level. cgroup v1 has none.
    bool remotePartitions = true; // Anywhere.
    bool guard = true;
};

/// For all in the journal that is not ending. A workload gets a partition in place if it has its
/// CPUs and its cgroups to itself. Otherwise the guard holds its CPUs.
Holders planHolders(const Journal& journal, const Machine& machine, const KernelFeatures& features);

} // namespace coreshield
