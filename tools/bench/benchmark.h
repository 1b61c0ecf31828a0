#pragma once

#include "tools/bench/results.h"
#include "tools/bench/site.h"

namespace coreshield::bench {

struct Progress {
    enum class Stage { Authorizing, SettingUp, WarmingUp, Measuring, Repeating };

    /// 0 to 1.
    double share() const;
    /// "Run 7 of 20, about 12 s left"
    std::string text() const;

    Stage stage = Stage::Authorizing;
    std::size_t done = 0;  // Runs of this stage.
    std::size_t total = 0; // 0 until it is known.
    std::optional<double> secondsLeft;
    double secondsInThisRun = 0;
};

struct Benchmark {
    /// Throws unless it can begin. It needs no helper, and is quick.
    void check() const;
    /// Blocks the calling thread, and leaves nothing running or protected. If it fails or is
    /// cancelled, the results say so, and have the runs until then.
    Results run() const;

    Plan plan;
    Authorize authorize;
    /// About ten times a second.
    std::function<void(const Progress&, const Results&)> onProgress;
    std::function<bool()> isCancelled;
};

} // namespace coreshield::bench
