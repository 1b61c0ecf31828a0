#pragma once

#include "common/sample.h"
#include "common/status.h"

namespace coreshield {

void printLiveHeadings();
/// One line per CPU, with rates per second.
void printLiveLines(const Sample& sample, double atSeconds);
void printSummary(const Sample& total);
void printSummaryJson(const Sample& total, const std::vector<Note>& unavailable);

} // namespace coreshield
