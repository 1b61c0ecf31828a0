// A report's charts, as SVG.
#pragma once

#include "recording/digest.h"

namespace coreshield::report {

/// Ownership, the worst interruption and the three rates, over time: those that were measured.
std::string timeCharts(const recording::Digest& digest);
/// Of one or two sets of lengths, each with its name, on log scales.
std::string histogramChart(const std::vector<std::pair<std::string, const Histogram*>>& sets);

} // namespace coreshield::report
