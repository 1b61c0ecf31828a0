// From a journal of version 2. That release moved each workload into the protection's slice.
#pragma once

#include "helper/protection/plans.h"
#include "helper/protection/slices.h"

namespace coreshield {

Journal loadOldJournal(const Path& file);

/// Returns the workloads to the cgroups that they came from, and gives the requests that admit them
/// there.
std::vector<AdmitRequest> sendBack(const std::vector<Upgrade::Moved>& moved, Slices& slices);

} // namespace coreshield
