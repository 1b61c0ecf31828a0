#pragma once

#include "recording/digest.h"
#include "tools/lab/findings.h"

namespace coreshield::lab {

/// Empty unless it is a recording of the lab, with all its steps.
std::optional<Findings> findingsIn(const recording::Recording& file,
                                   const std::vector<recording::Marker>& markers);

} // namespace coreshield::lab
