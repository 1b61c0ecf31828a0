// Reads and sets the masks of all threads, on behalf of the journal's ledger.
#pragma once

#include "helper/protection/journal_file.h"

#include <functional>

namespace coreshield {

/// The innermost workload of each admitted thread.
std::map<Pid, const Workload*> admittedThreads(const Journal& journal);

/// Every thread whose mask can be set, except the helper's own. Those that `chosen` turns down cost
/// far less.
std::vector<TaskMask>
readTaskMasks(const Journal& journal,
              const std::function<bool(Pid tid, const CpuSet& mask)>& chosen = {});

/// The machine as a ledger must see it. A CPU that some other partition holds is as good as
/// offline.
Machine machineForLedger(const CpuSet& reserved);

/// Makes the ledger's corrections, and notes the masks that result.
void restoreMasks(JournalFile& journal);

} // namespace coreshield
