// The results in words, for the terminal and the window alike.
#pragma once

#include "tools/bench/results.h"

namespace coreshield::bench {

/// With headings: the undisturbed runs, and all of them.
std::vector<std::vector<std::string>> tableOf(const Series& series);
/// "Run 7: 41.0 ms lost to cc1plus." `index` counts from 0.
std::string describe(const Series& series, std::size_t index);
/// The disturbed and the slow runs, and what else a reader must know.
std::vector<std::string> remarksOn(const Series& series);
/// Which command is faster, and what protection did.
std::vector<std::string> conclusionsOf(const Results& results);
/// Where it ran, and what was taken off.
std::string conditionsOf(const Results& results);

} // namespace coreshield::bench
