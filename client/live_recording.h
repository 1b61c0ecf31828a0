#pragma once

#include "recording/recorder.h"

namespace coreshield {

/// Records what a subscription delivers. Before begin() and after end(), it takes in nothing.
class LiveRecording {
public:
    /// Describes this machine in `header`. Throws if the file cannot be made. `tell` hears where an
    /// earlier recording went.
    void begin(const Path& file, recording::Header header, const Status& status,
               recording::Recorder::Listener tell);
    void add(const Sample& sample);
    /// One that is no news is left out.
    void add(const Status& status);
    void add(const IntruderReport& news) { note({.intruders = news}); }
    void mark(std::string text) { note({.mark = std::move(text)}); }
    /// A sentence on what was recorded, or why that failed. It is empty if none had begun.
    Result<std::string> end();

    /// Null unless one has begun.
    const recording::Recorder* recorder() const { return recorder_.get(); }
    bool hasFailed() const { return recorder_ && recorder_->failure(); }

private:
    void note(recording::Change change);

    std::unique_ptr<recording::Recorder> recorder_;
    std::string lastStatus_;
};

} // namespace coreshield
