#pragma once

#include "common/lab/findings.h"

namespace coreshield::lab {

/// A finished run as one HTML page, with its charts inside it. It has no script, and loads nothing.
std::string pageOf(const Findings& findings);

} // namespace coreshield::lab
