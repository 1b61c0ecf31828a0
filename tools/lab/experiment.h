// The lab: a spinner alone, among rivals, and shielded from them.
#pragma once

#include "base/files.h"
#include "tools/lab/findings.h"

#include <chrono>
#include <functional>

namespace coreshield::lab {

inline constexpr std::chrono::seconds shortestStep{2};
inline constexpr std::chrono::seconds usualStep{10};
inline constexpr std::chrono::seconds longestStep{30};

struct Progress {
    enum class Stage { Authorizing, Preparing, Measuring, CleaningUp };

    /// 0 to 1, by measured time.
    double share() const;

    Stage stage = Stage::Authorizing;
    Pid spinner = 0;
    Findings findings;
};

struct Experiment {
    /// Throws unless the lab can have `cpu`. It needs no helper, and is quick.
    void check() const;
    /// Blocks the calling thread. The protection is leased to a connection of its own, and the
    /// loads die with the thread, so nothing outlasts it. Throws an error of kind Cancelled if
    /// cancelled, and of kind TryAgain if the helper has yet to release the core.
    Findings run() const;

    Cpu cpu = 0;
    std::chrono::duration<double> stepLength = usualStep;
    /// Wraps the one request that may need a password.
    std::function<void(const std::function<void()>&)> authorize;
    std::function<void(const Progress&)> onProgress;
    std::function<bool()> isCancelled;
    /// With this the spinner is traced, and the steps are recorded.
    std::optional<Path> recording;
    std::string label;
    /// Hears where an earlier recording went, and at the end what was recorded.
    std::function<void(const std::string&)> onRecordingNews;
};

} // namespace coreshield::lab
