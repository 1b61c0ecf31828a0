#pragma once

#include "base/json.h"
#include "model/sample.h"
#include "model/status.h"
#include "model/trace_formatter.h"

namespace coreshield {

void printLiveHeadings();
/// One line per CPU, with rates per second.
void printLiveLines(const Sample& sample, double atSeconds);
void printSummary(const Sample& total, const TraceFormatter& formatter = {});
Json summaryJson(const Sample& total, const std::vector<Note>& unavailable,
                 const TraceFormatter& formatter = {});

} // namespace coreshield
