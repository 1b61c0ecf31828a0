#pragma once

#include "base/mapping.h"
#include "helper/deadlines/spans.h"
#include "include/core-shield/marks.h"
#include "system/process.h"

#include <functional>
#include <map>

namespace coreshield {

/// Finds and reads the loops that mark their cycles with include/core-shield/marks.h. Their memory
/// is the program's to write, so nothing in it is trusted.
class MarkedLoops {
public:
    static constexpr std::size_t maxLoops = 64;

    /// What a loop has done since the last reading.
    struct Reading {
        ThreadId thread;
        std::string name;
        std::uint64_t cycles = 0;
        std::uint64_t worstNs = 0;
        std::uint64_t deadlineNs = 0; // That of `misses`, and of `overwritten`.
        std::vector<Interval> misses;
        std::uint64_t overwritten = 0; // More misses, which came too quickly.
        std::uint64_t openNs = 0;
    };

    /// Looks among the descriptors of a process.
    void find(Pid pid);
    /// Those of the cycles that ended by `nowNs`. `deadlineOf` gives the least that a process's
    /// watchers have, or 0 to let its loops go.
    std::vector<Reading> read(std::uint64_t nowNs,
                              const std::function<std::uint64_t(Pid)>& deadlineOf);
    bool empty() const { return loops_.empty(); }

private:
    struct Loop {
        Mapping<core_shield_loop> shared;
        ThreadId thread;
        std::string name;
        std::uint64_t cycles = 0; // These two have been reported.
        std::uint64_t missed = 0;
        std::uint64_t deadlineNs = 0;
    };

    void open(Pid pid, const Path& link);
    static Reading read(Loop& loop, std::uint64_t nowNs);

    std::map<ino_t, Loop> loops_;
};

} // namespace coreshield
