// The lab in words. The terminal, the window and the exported page all say the same.
#pragma once

#include "tools/lab/findings.h"

namespace coreshield::lab {

std::string titleOf(Step step);
std::string explanationOf(Step step);

struct Line {
    std::string label;
    std::array<std::string, allSteps.size()> cells; // Blank for a step that has no figures yet.
};

/// The steps side by side.
std::vector<Line> tableOf(const Findings& findings);
/// What to take away from a finished run, a paragraph each.
std::vector<std::string> conclusionsOf(const Findings& findings);

} // namespace coreshield::lab
