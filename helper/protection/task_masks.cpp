#include "helper/protection/task_masks.h"

#include "common/kernel/affinity.h"
#include "common/kernel/machine.h"
#include "common/kernel/partition.h"

#include <algorithm>
#include <unistd.h>

namespace coreshield {

std::set<Pid> admittedThreads() {
    std::set<Pid> threads;
    for (const Partition& partition : findPartitions()) {
        std::ranges::copy(threadsIn(partition.cgroup), std::inserter(threads, threads.end()));
    }
    return threads;
}

std::vector<TaskMask> readTaskMasks(const std::function<bool(Pid, const CpuSet&)>& chosen) {
    const auto self = static_cast<Pid>(getpid());
    std::vector<TaskMask> tasks;
    for (const ThreadId thread : allThreads()) {
        auto mask = affinityOf(thread.tid);
        if (thread.pid == self || !mask || (chosen && !chosen(thread.tid, *mask))) {
            continue;
        }
        auto stat = TaskStat::read(thread);
        if (stat && !stat->hasFixedAffinity() && !stat->isExiting()) {
            tasks.push_back({.id = thread, .stat = std::move(*stat), .mask = std::move(*mask)});
        }
    }
    const auto admitted = admittedThreads(); // Afterwards, to include those born during the walk.
    for (TaskMask& task : tasks) {
        task.admitted = admitted.contains(task.id.tid);
    }
    return tasks;
}

Machine machineForLedger(const CpuSet& reserved) {
    Machine machine = Machine::read();
    if (const CpuSet shared = Partition::read("/").effective; !shared.empty()) {
        machine.online = machine.online & (shared | reserved);
    }
    return machine;
}

void restoreMasks(AffinityLedger& ledger, const CpuSet& reserved) {
    const Machine machine = machineForLedger(reserved);
    // A thread that forks before its turn hands on the wrong mask, so look again for such children.
    std::set<Pid> corrected;
    for (int round = 0; round < 4; ++round) {
        const auto tasks = readTaskMasks();
        ledger.capture(tasks, machine, reserved);
        const auto before = corrected.size();
        for (const auto& [tid, mask] : ledger.correct(tasks, machine, reserved)) {
            if (corrected.insert(tid).second) {
                setAffinity(tid, mask); // It may have ended, or its own cpuset may not allow this.
            }
        }
        if (corrected.size() == before) {
            break;
        }
    }
    ledger.disturbed = false;
}

} // namespace coreshield
