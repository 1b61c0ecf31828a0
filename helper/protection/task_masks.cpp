#include "helper/protection/task_masks.h"

#include "system/machine.h"
#include "system/reservation.h"

#include <set>
#include <unistd.h>

namespace coreshield {
namespace {

/// What the nearest cpuset around a thread allows.
CpuSet cpusetOf(Pid tid) {
    for (std::string cgroup = cgroupOf(tid).value_or("/");; cgroup = parentOf(cgroup)) {
        if (CpuSet cpus = Partition::read(cgroup).effective; !cpus.empty() || cgroup == "/") {
            return cpus;
        }
    }
}

} // namespace

std::map<Pid, const Workload*> admittedThreads(const Journal& journal) {
    std::map<Pid, const Workload*> threads;
    for (const Workload& workload : journal.workloads) {
        if (workload.stage == Stage::Ending || cgroupId(workload.cgroup) != workload.cgroupId) {
            continue;
        }
        for (const Pid tid : threadsIn(workload.cgroup)) {
            if (const Workload*& known = threads[tid];
                known == nullptr || isWithin(workload.cgroup, known->cgroup)) {
                known = &workload;
            }
        }
    }
    return threads;
}

std::vector<TaskMask> readTaskMasks(const Journal& journal,
                                    const std::function<bool(Pid, const CpuSet&)>& chosen) {
    const auto self = static_cast<Pid>(getpid());
    std::vector<TaskMask> tasks;
    for (const ThreadId thread : allThreads()) {
        auto mask = kernel().affinityOf(thread.tid);
        if (thread.pid == self || !mask || (chosen && !chosen(thread.tid, *mask))) {
            continue;
        }
        auto stat = TaskStat::read(thread);
        if (stat && !stat->hasFixedAffinity() && !stat->isExiting()) {
            tasks.push_back({.id = thread, .stat = std::move(*stat), .mask = std::move(*mask)});
        }
    }
    const auto admitted = admittedThreads(journal); // Afterwards, to include the newborn.
    const CpuSet reserved = cpusOf(journal.protections);
    const CpuSet usual = Machine::read().shared(reserved | foreignCpus());
    for (TaskMask& task : tasks) {
        task.admitted = admitted.contains(task.id.tid);
        task.expected = !task.admitted && journal.isExpected(task.id.tid, task.mask);
        task.confined = !task.admitted && !task.stat.isKernelThread() &&
                        !task.mask.includes(usual) &&
                        !journal.affinities.hasSeen(task.id.tid, task.mask) &&
                        task.mask == cpusetOf(task.id.tid) - reserved;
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

void restoreMasks(JournalFile& journal) {
    AffinityLedger& ledger = journal.affinities;
    const CpuSet reserved = cpusOf(journal.protections);
    const Machine machine = machineForLedger(reserved);
    // A thread that forks before its turn hands on the wrong mask, so look again for such children.
    constexpr int maxRounds = 4;
    std::set<Pid> corrected;
    bool looksAgain = true;
    for (int round = 1; round <= maxRounds && std::exchange(looksAgain, false); ++round) {
        const auto tasks = readTaskMasks(journal);
        ledger.capture(tasks, machine, reserved);
        for (const auto& [tid, mask] : ledger.correct(tasks, machine, reserved)) {
            if (corrected.contains(tid)) {
                continue;
            }
            looksAgain = true;
            // One that has pinned itself since it was read, as a service does, is judged anew.
            if (round == maxRounds ||
                ledger.hasSeen(tid, kernel().affinityOf(tid).value_or(mask))) {
                corrected.insert(tid);
                // It may have ended, or its own cpuset may not allow this.
                journal.setAffinity(tid, mask);
            }
        }
    }
    ledger.disturbed = false;
}

} // namespace coreshield
