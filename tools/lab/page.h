#pragma once

#include "tools/lab/findings.h"

namespace coreshield::lab {

/// A finished run as one HTML page, with its charts inside it. It has no script, and loads nothing.
std::string pageOf(const Findings& findings);
/// Whether a file that begins so is such a page.
bool isPage(std::string_view start);

} // namespace coreshield::lab
