// Per-CPU kernel threads that a real-time task keeps from running. While one waits, so does whoever
// needs its work: sync, a cgroup change, or the helper's own attaching and detaching.
#pragma once

#include "system/running_threads.h"

#include <chrono>
#include <map>

namespace coreshield {

struct StarvedThread {
    Pid tid = 0;
    TaskStat stat;
    RunningThread hog;
    std::chrono::nanoseconds waited{};
};

class StarvationDetector {
public:
    using Clock = std::chrono::steady_clock;

    /// The threads of `cpus` that have been runnable, and have not run, at every call for
    /// `patience`. Whoever is returned starts to wait anew.
    std::vector<StarvedThread> look(const CpuSet& cpus, Clock::duration patience,
                                    Clock::time_point now);

private:
    struct Wait {
        std::string switches;
        Clock::time_point since;
    };

    std::map<Pid, Wait> waiting_;
};

/// Raises the thread above the hog until it sleeps, or has had about 10 ms. Meanwhile `journal` has
/// the policies that were changed. Returns whether the kernel allowed that.
bool giveTurn(const StarvedThread& thread, const Path& journal);
/// Ends a turn that a crash has left, if there is one.
void endTurn(const Path& journal);

} // namespace coreshield
