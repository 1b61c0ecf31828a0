// Interruptions and program starts, as text.
#pragma once

#include "model/sample.h"
#include "model/trace_formatter.h"

#include <cstdio>

namespace coreshield {

/// The spread, the causes with their advice, and the timelines of the longest.
void printInterruptions(const Interruptions& interruptions, std::FILE* stream,
                        const TraceFormatter& formatter = {}, bool withDeadline = false);
/// One line each.
void printStarts(const StartLog& starts);

} // namespace coreshield
