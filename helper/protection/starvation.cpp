#include "helper/protection/starvation.h"

#include "base/stored_json.h"

#include <thread>

namespace coreshield {
namespace {

using namespace std::chrono_literals;

struct Turn {
    static constexpr unsigned formatVersion = 1;

    static void fields(auto& self, auto&& visit) {
        visit("tid", self.tid);
        visit("start_ticks", self.startTicks);
        visit("own", self.own);
    }

    Pid tid = 0;
    std::uint64_t startTicks = 0;
    Scheduling own;
};

std::string switchesOf(Pid tid) {
    const std::string status = readValue(procFile(tid, "status"));
    return fmt::format("{} {}", lineAfter(status, "voluntary_ctxt_switches:"),
                       lineAfter(status, "nonvoluntary_ctxt_switches:"));
}

/// Keeps those that wait for a real-time task. The others are running, or wait their fair turn.
void findHogs(std::vector<StarvedThread>& starved) {
    std::map<Cpu, std::pair<ThreadId, TaskStat>> hogs;
    for (const ThreadId thread : starved.empty() ? std::vector<ThreadId>{} : allThreads()) {
        if (const auto stat = TaskStat::read(thread);
            stat && stat->state == 'R' && stat->priority < 0 && !stat->isKernelThread()) {
            auto& hog = hogs[stat->lastCpu];
            hog = stat->priority < hog.second.priority ? std::pair(thread, *stat) : hog;
        }
    }
    std::erase_if(starved, [&](const StarvedThread& each) {
        const auto hog = hogs.find(each.stat.lastCpu);
        return hog == hogs.end() || hog->second.second.priority > each.stat.priority;
    });
    for (StarvedThread& each : starved) {
        std::tie(each.hog, each.hogStat) = hogs[each.stat.lastCpu];
    }
}

void waitForTurnToEnd(const StarvedThread& thread) {
    // The limit is for a virtual CPU that its host does not run.
    for (const auto end = StarvationDetector::Clock::now() + 500ms;
         StarvationDetector::Clock::now() < end;) {
        std::this_thread::sleep_for(1ms);
        const auto now = TaskStat::read({thread.tid, thread.tid});
        if (!now || now->state != 'R' || now->cpuTicks > thread.stat.cpuTicks) {
            return;
        }
    }
}

} // namespace

std::vector<StarvedThread> StarvationDetector::look(const CpuSet& cpus, Clock::duration patience,
                                                    Clock::time_point now) {
    const auto before = std::exchange(waiting_, {});
    std::vector<StarvedThread> starved;
    for (const Pid tid : cpus.empty() ? std::vector<Pid>{} : allProcesses()) {
        const CpuSet mask = kernel().affinityOf(tid).value_or(CpuSet{});
        const auto stat =
            mask.size() == 1 && cpus.includes(mask) ? TaskStat::read({tid, tid}) : std::nullopt;
        if (!stat || !stat->isKernelThread() || stat->state != 'R') {
            continue;
        }
        Wait wait{switchesOf(tid), now};
        if (const auto known = before.find(tid);
            known != before.end() && known->second.switches == wait.switches) {
            wait.since = known->second.since;
        }
        if (now - wait.since >= patience) {
            starved.push_back({.tid = tid, .stat = *stat, .waited = now - wait.since});
        } else {
            waiting_[tid] = wait;
        }
    }
    findHogs(starved);
    return starved;
}

bool giveTurn(const StarvedThread& thread, const Path& journal) {
    const auto own = kernel().schedulingOf(thread.tid);
    if (!own) {
        return false;
    }
    saveVersioned(journal, Turn::formatVersion, Turn{thread.tid, thread.stat.startTicks, *own});
    // A reservation outranks every priority. It is the last resort, as the kernel makes one under
    // the lock of the cpusets, whose holder may be waiting for this very thread.
    constexpr int highestPriority = -100; // As /proc shows SCHED_FIFO 99.
    const bool isRaised = kernel().setScheduling(
        thread.tid, thread.hogStat.priority > highestPriority
                        ? Scheduling{.policy = Scheduling::fifo, .priority = 99}
                        : Scheduling{.policy = Scheduling::deadline,
                                     .runtimeNs = 10'000'000,
                                     .deadlineNs = 100'000'000,
                                     .periodNs = 100'000'000});
    if (isRaised) {
        waitForTurnToEnd(thread);
    }
    endTurn(journal);
    return isRaised;
}

void endTurn(const Path& journal) {
    const auto turn = loadVersioned<Turn>(journal, Turn::formatVersion);
    if (const auto stat = TaskStat::read({turn.tid, turn.tid});
        stat && stat->startTicks == turn.startTicks) {
        kernel().setScheduling(turn.tid, turn.own);
    }
    std::filesystem::remove(journal);
}

} // namespace coreshield
