#include "system/running_threads.h"

#include <algorithm>
#include <thread>

namespace coreshield {
namespace {

using Ties = std::map<Cpu, std::vector<RunningThread>>;

bool hasGained(const RunningThread& thread) {
    return TaskStat::read(thread.id).value_or(TaskStat{}).cpuTicks > thread.stat.cpuTicks;
}

/// Real-time threads of one priority need not take turns. Only the one that runs gains CPU time.
void settle(Ties ties, std::map<Cpu, RunningThread>& running) {
    constexpr std::chrono::milliseconds cpuTick{10};
    constexpr int looks = 10; // A host may stop the CPU for some of them.
    for (int look = 0; look < looks && !ties.empty(); ++look) {
        std::this_thread::sleep_for(cpuTick);
        for (auto& [cpu, equals] : std::exchange(ties, {})) {
            if (const auto gainer = std::ranges::find_if(equals, hasGained);
                gainer != equals.end()) {
                running[cpu] = *gainer;
            } else {
                ties[cpu] = std::move(equals);
            }
        }
    }
}

} // namespace

std::map<Cpu, RunningThread> runningThreads(const CpuSet& cpus,
                                            const std::function<bool(const TaskStat&)>& counts) {
    std::map<Cpu, std::map<int, std::vector<RunningThread>>> runnable;
    for (const ThreadId thread : cpus.empty() ? std::vector<ThreadId>{} : allThreads()) {
        if (const auto stat = TaskStat::read(thread); stat && stat->state == 'R' &&
                                                      cpus.contains(stat->lastCpu) &&
                                                      (!counts || counts(*stat))) {
            runnable[stat->lastCpu][stat->priority].push_back({thread, *stat});
        }
    }
    std::map<Cpu, RunningThread> running;
    Ties ties;
    for (auto& [cpu, byPriority] : runnable) {
        auto& [priority, equals] = *byPriority.begin();
        running[cpu] = std::ranges::max(equals, {}, [](auto& each) { return each.stat.cpuTicks; });
        // Ordinary threads take turns, so a switch soon tells.
        if (priority < 0 && equals.size() > 1) {
            ties[cpu] = std::move(equals);
        }
    }
    settle(std::move(ties), running);
    return running;
}

} // namespace coreshield
