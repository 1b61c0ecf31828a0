// Reads and sets the masks of all threads, on behalf of an AffinityLedger.
#pragma once

#include "helper/protection/affinity_ledger.h"

#include <functional>
#include <set>

namespace coreshield {

/// The threads inside any of Core Shield's partitions.
std::set<Pid> admittedThreads();

/// Every thread whose mask can be set, except the helper's own. Those that `chosen` turns down cost
/// far less.
std::vector<TaskMask>
readTaskMasks(const std::function<bool(Pid tid, const CpuSet& mask)>& chosen = {});

/// The machine as a ledger must see it. A CPU that some other partition holds is as good as
/// offline.
Machine machineForLedger(const CpuSet& reserved);

/// Makes the ledger's corrections, and notes the masks that result.
void restoreMasks(AffinityLedger& ledger, const CpuSet& reserved);

} // namespace coreshield
