#pragma once

#include "recording/recorder.h"

#include <deque>

namespace coreshield {

/// Records what a subscription delivers. Before begin() and after end(), it takes in nothing.
///
/// If its header has a time to keep, it is a flight recorder: it holds that much in memory, and
/// writes only what save() asks for.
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
    /// Writes what a flight recorder holds, and the second that follows.
    void save();
    bool hasSaved() const { return saves_ > 0; }
    /// A sentence on what was recorded, or why that failed. It is empty if none had begun.
    Result<std::string> end();

    /// Null unless one has begun.
    const recording::Recorder* recorder() const { return recorder_.get(); }
    bool hasFailed() const { return recorder_ && recorder_->failure(); }

private:
    using Held = std::variant<Sample, recording::Change>;

    void note(recording::Change change);
    bool isHolding() const { return keepNs_ > 0 && latestNs_ >= savingUntilNs_; }
    void forgetOld();

    std::unique_ptr<recording::Recorder> recorder_;
    std::string lastStatus_;
    Path file_;
    recording::Recorder::Listener tell_;
    std::uint64_t keepNs_ = 0;
    std::deque<Held> held_;
    std::optional<Status> statusBeforeHeld_; // If it has changed since the last save.
    std::uint64_t latestNs_ = 0;
    std::uint64_t savingUntilNs_ = 0;
    std::uint64_t saves_ = 0;
};

} // namespace coreshield
