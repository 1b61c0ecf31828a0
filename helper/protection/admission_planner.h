// Finds the cgroup of each workload that a request names. It changes nothing.
#pragma once

#include "helper/protection/plans.h"

namespace coreshield {

/// At least one. A workload that has a cgroup to itself stays in it. Any other is to get a child.
std::vector<Admission> planAdmissions(const Journal& journal, const AdmitRequest& request);

} // namespace coreshield
