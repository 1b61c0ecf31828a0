// Interruptions and program starts, as text.
#pragma once

#include "common/sample.h"

#include <cstdio>

namespace coreshield {

/// The time of day of a moment on CLOCK_MONOTONIC, to the microsecond.
std::string momentText(std::uint64_t momentNs);
/// "1,250: p50 2.10 µs, p99 …"
std::string spreadText(const Histogram& lengths);

/// The spread, the causes with their advice, and the timelines of the longest.
void printInterruptions(const Interruptions& interruptions, std::FILE* stream);
/// One line each.
void printStarts(const StartLog& starts);

} // namespace coreshield
