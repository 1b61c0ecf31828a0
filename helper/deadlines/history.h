#pragma once

#include "helper/deadlines/cpu_history.h"
#include "helper/deadlines/thread_history.h"

#include <map>

namespace coreshield {

struct Cycle {
    Interval time;
    cs_actor thread{};
    std::uint32_t followers = 0;
    std::uint64_t endingNs = 0; // Of a last one: its length up to the program's end.
    Cpu wakeCpu = thread.cpu;
    const char* wait = nullptr; // The name of the one that has ended it, if any.
};

/// What the followed threads and their CPUs have lately done.
class SchedulingHistory {
public:
    explicit SchedulingHistory(std::uint64_t sinceNs) : sinceNs_(sinceNs) {}

    /// In the order of time. Gives the cycle that it ends, if any.
    std::optional<Cycle> add(const cs_cycle_event& event);
    void add(const cs_stack& stack);
    /// It keeps what a cycle that is under way, or has yet to catch up, may need.
    void forgetOld(std::uint64_t nowNs);
    /// A stack of the program before may hold what the user of the next must not see.
    void forgetStacks(Pid pid, std::uint64_t execNs);
    /// Drops the threads that have none of these followers.
    void keepOnly(std::uint32_t followers);

    /// Both make an empty one if there is none.
    ThreadHistory& thread(Pid tid) { return threads_.try_emplace(tid, sinceNs_).first->second; }
    CpuHistory& cpu(Cpu number) { return cpus_[number]; }
    const std::map<Pid, ThreadHistory>& threads() const { return threads_; }
    /// The thread's last one up to `ns`. Null if there is none.
    const cs_stack* stackOf(Pid tid, std::uint64_t ns) const;
    /// Whether they are of one process, or of one workload that has several.
    bool areKin(const ThreadHistory& thread, const cs_actor& other) const;

    std::uint32_t families = ~0U;    // The followers that have just one workload.
    std::uint64_t piecesDivided = 0; // A measure of the work of explaining.

private:
    ThreadHistory& update(const cs_cycle_event& event, std::size_t actor);

    std::uint64_t sinceNs_;
    std::map<Pid, ThreadHistory> threads_;
    std::map<Cpu, CpuHistory> cpus_;
    std::map<Pid, std::deque<cs_stack>> stacks_;
};

} // namespace coreshield
