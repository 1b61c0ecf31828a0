#include "helper/ebpf/running_threads.h"

#include <algorithm>
#include <thread>

namespace coreshield {
namespace {

struct Runnable {
    ThreadId thread;
    std::uint64_t cpuTicks = 0;
};

/// Real-time threads of one priority need not take turns. Only the one that runs gains CPU time.
ThreadId whicheverGains(const std::vector<Runnable>& equals) {
    constexpr std::chrono::milliseconds cpuTick{10};
    constexpr int looks = 10; // A host may stop the CPU for some of them.
    for (int look = 0; look < looks; ++look) {
        std::this_thread::sleep_for(cpuTick);
        for (const Runnable& each : equals) {
            if (TaskStat::read(each.thread).value_or(TaskStat{}).cpuTicks > each.cpuTicks) {
                return each.thread;
            }
        }
    }
    return equals.front().thread;
}

} // namespace

std::map<Cpu, ThreadId> runningThreads(const CpuSet& cpus) {
    std::map<Cpu, std::map<int, std::vector<Runnable>>> runnable;
    for (const ThreadId thread : allThreads()) {
        if (const auto stat = TaskStat::read(thread);
            stat && stat->state == 'R' && cpus.contains(stat->lastCpu)) {
            runnable[stat->lastCpu][stat->priority].push_back({thread, stat->cpuTicks});
        }
    }
    std::map<Cpu, ThreadId> running;
    for (auto& [cpu, byPriority] : runnable) {
        auto& [priority, equals] = *byPriority.begin();
        std::ranges::sort(equals, std::greater{}, &Runnable::cpuTicks);
        // Ordinary threads take turns, so a switch soon tells.
        const bool isTie = priority < 0 && equals.size() > 1;
        running[cpu] = isTie ? whicheverGains(equals) : equals.front().thread;
    }
    return running;
}

} // namespace coreshield
