#pragma once

#include "base/files.h"
#include "tools/lessons/script.h"

#include <functional>

namespace coreshield::lessons {

/// Starts a lesson's load as this user, and traces it for five seconds. It protects nothing.
struct Run {
    /// Blocks the calling thread, with which the load dies. Throws if it fails or is cancelled.
    Sample perform() const;

    Lesson lesson = Lesson::InterruptStorm;
    Cpu cpu = 0;
    /// Wraps the one request that may need a password.
    std::function<void(const std::function<void()>&)> authorize;
    /// With the share that is done, 0 to 1. It can throw, to cancel.
    std::function<void(double)> onProgress;
    std::optional<Path> recording;
    std::string label;
    std::function<void(const std::string&)> onRecordingNews;
};

} // namespace coreshield::lessons
