#pragma once

#include "system/process.h"

#include <map>

namespace coreshield {

/// The thread that runs on each of `cpus`, by /proc, which says only that a thread could run. It is
/// right for a CPU that does not switch meanwhile. An idle CPU is left out.
std::map<Cpu, ThreadId> runningThreads(const CpuSet& cpus);

} // namespace coreshield
