// Misses and waits, as text.
#pragma once

#include "model/miss_text.h"

#include <cstdio>

namespace coreshield {

/// The verdict, the causes with their advice, and the parts of the longest misses.
void printDeadlines(const Deadlines& deadlines, std::FILE* stream,
                    const TraceFormatter& formatter = {});
void printWaits(const Waits& waits, std::FILE* stream);
/// One line, on those of the last second.
void printNewMisses(const Deadlines& deadlines);

} // namespace coreshield
