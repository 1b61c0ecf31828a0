// The product's own code, set up for run.py to measure. Each part returns an exit status. All but
// the recording answer each question on their input with a line of JSON.
#pragma once

#include <string>
#include <vector>

namespace coreshield::rig {

using Arguments = std::vector<std::string>;

/// Asked a number of CPUs.
int growth(const Arguments& none);
/// Asked "specialised" or "tested".
int probe(const Arguments& none);
/// FILE SECONDS CPUS
int makeRecording(const Arguments& arguments);
/// CPU WORKLOAD; with a workload it has an hour of history. Asked "chart", "hide" or a page, and
/// the seconds to have in view. It answers whether it has the helper's samples.
int window(const Arguments& arguments);

} // namespace coreshield::rig
