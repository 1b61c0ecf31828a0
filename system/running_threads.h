#pragma once

#include "system/process.h"

#include <functional>
#include <map>

namespace coreshield {

struct RunningThread {
    ThreadId id;
    TaskStat stat;
};

/// The thread that runs on each of `cpus`, among those that `counts` accepts. /proc says only that
/// a thread could run, so this is right for a CPU that does not switch meanwhile. An idle CPU is
/// left out. A tie between real-time threads takes 10 to 100 ms to settle, for all CPUs together.
std::map<Cpu, RunningThread>
runningThreads(const CpuSet& cpus, const std::function<bool(const TaskStat&)>& counts = {});

} // namespace coreshield
