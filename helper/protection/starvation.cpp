#include "helper/protection/starvation.h"

#include "base/stored_json.h"

#include <thread>

namespace coreshield {
namespace {

using namespace std::chrono_literals;

struct Change {
    static void fields(auto& self, auto&& visit) {
        visit("tid", self.tid);
        visit("start_ticks", self.startTicks);
        visit("own", self.own);
        visit("given", self.given);
    }

    Pid tid = 0;
    std::uint64_t startTicks = 0;
    Scheduling own;
    Scheduling given;
};

struct Turn {
    static constexpr unsigned formatVersion = 1;

    static void fields(auto& self, auto&& visit) { visit("changes", self.changes); }

    std::vector<Change> changes;
};

/// A SCHED_DEADLINE reservation would outrank any hog. But the kernel may deny one to a per-CPU
/// thread, and makes it under the lock of the cpusets, whose holder may be waiting for that thread.
Turn planTurn(const StarvedThread& thread) {
    constexpr std::uint32_t highest = 99;
    Turn turn;
    if (const auto own = kernel().schedulingOf(thread.tid)) {
        turn.changes.push_back({thread.tid,
                                thread.stat.startTicks,
                                *own,
                                {.policy = Scheduling::fifo, .priority = highest}});
    }
    if (const auto own = kernel().schedulingOf(thread.hog.id.tid);
        own && own->priority == highest) {
        turn.changes.push_back({thread.hog.id.tid, thread.hog.stat.startTicks, *own, *own});
        --turn.changes.back().given.priority;
    }
    return turn;
}

/// What someone else has set meanwhile stays.
void undo(const Turn& turn) {
    for (const Change& change : turn.changes) {
        const auto stat = TaskStat::read({change.tid, change.tid});
        const Scheduling now = kernel().schedulingOf(change.tid).value_or(Scheduling{});
        if (stat && stat->startTicks == change.startTicks && now.policy == change.given.policy &&
            now.priority == change.given.priority) {
            kernel().setScheduling(change.tid, change.own);
        }
    }
}

std::string switchesOf(Pid tid) {
    const std::string status = readValue(procFile(tid, "status"));
    return fmt::format("{} {}", lineAfter(status, "voluntary_ctxt_switches:"),
                       lineAfter(status, "nonvoluntary_ctxt_switches:"));
}

/// Keeps those that wait for a real-time task. The others are running, or wait their fair turn.
void findHogs(std::vector<StarvedThread>& starved) {
    CpuSet cpus;
    for (const StarvedThread& each : starved) {
        cpus.insert(each.stat.lastCpu);
    }
    const auto hogs = runningThreads(
        cpus, [](const TaskStat& stat) { return stat.priority < 0 && !stat.isKernelThread(); });
    std::erase_if(starved, [&](const StarvedThread& each) {
        const auto hog = hogs.find(each.stat.lastCpu);
        return hog == hogs.end() || hog->second.stat.priority > each.stat.priority;
    });
    for (StarvedThread& each : starved) {
        each.hog = hogs.at(each.stat.lastCpu);
    }
}

/// kthreadd's children are far fewer than all processes, but not every kernel lists them.
std::vector<Pid> possibleKernelThreads() {
    const std::string children = readValue(procFile(2, "task/2/children"));
    std::vector<Pid> tids;
    for (const std::string_view word : split(children)) {
        tids.push_back(toNumber<Pid>(word).value_or(0));
    }
    return tids.empty() ? allProcesses() : tids;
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
    for (const Pid tid : cpus.empty() ? std::vector<Pid>{} : possibleKernelThreads()) {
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
    const Turn turn = planTurn(thread);
    (void)attempt([&] {
        saveVersioned(journal, Turn::formatVersion, turn);
    }); // A full disk must not hang the machine.
    const bool isRaised = std::ranges::all_of(turn.changes, [](const Change& change) {
        return kernel().setScheduling(change.tid, change.given);
    });
    if (isRaised) {
        waitForTurnToEnd(thread);
    }
    undo(turn);
    std::filesystem::remove(journal);
    return isRaised;
}

void endTurn(const Path& journal) {
    undo(loadVersioned<Turn>(journal, Turn::formatVersion));
    std::filesystem::remove(journal);
}

} // namespace coreshield
