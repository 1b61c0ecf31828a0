#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "recording/index_writer.h"
#include "recording/output_file.h"

#include <functional>
#include <set>

namespace coreshield::recording {

/// Writes a recording. It only appends, about once a second, so what is there always opens. The
/// file takes its name with its first second; a failure before that leaves an earlier one where it
/// was. Only making one throws. After a failure the file holds what came before, and calls do
/// nothing.
class Recorder {
public:
    using Listener = std::function<void(const std::string&)>;

    /// Throws unless `file` can be written, is not in use, and holds nothing but an earlier
    /// recording.
    static void check(const Path& file);

    /// `tell` hears where an earlier recording went, as soon as it has gone there. `unixNs` gives
    /// the time of day of a moment.
    Recorder(const Path& file, const Header& header, Listener tell,
             std::function<std::uint64_t(std::uint64_t)> unixNs = unixNsAt);
    /// Finishes it, so that only a crash or a failure to write cuts a recording off.
    ~Recorder() { finish(); }

    /// One of another source, or of other CPUs, is left out.
    void add(const Sample& sample);
    void add(Change change);
    /// Writes what it has, before a pause.
    void pause();
    void finish();
    /// In place of finish(), if no sample has been added. It leaves no file.
    void discard() { file_.reset(); }

    const std::optional<Error>& failure() const { return failure_; }
    /// Once finished: "Recorded 5.00 s in FILE.", and what became of an earlier one.
    const std::string& outcome() const { return outcome_; }
    Source source() const { return source_; }
    std::uint64_t lengthNs() const { return endNs_ - startNs_.value_or(endNs_); }

private:
    void noteUser(std::optional<Uid> uid);
    void noteUserOf(const std::optional<Actor>& actor);
    void noteUsers(const Miss& miss);
    void noteUsers(const Sample& sample);
    void flush();
    void closeIndex();
    /// Runs a step on the file, unless that is closed. A failure closes it.
    void tryStep(const std::function<void(OutputFile&)>& step);

    std::optional<OutputFile> file_;
    Listener tell_;
    std::optional<Error> failure_;
    std::string outcome_;
    std::uint64_t savedNs_ = 0; // The length of what opens.
    Source source_;
    std::vector<Cpu> cpus_;
    std::function<std::uint64_t(std::uint64_t)> unixNs_;
    std::optional<std::uint64_t> startNs_;
    std::uint64_t writtenNs_ = 0; // The end of the last frame.
    std::uint64_t endNs_ = 0;     // Of the last sample.
    std::uint64_t sinceNs_;       // Earlier intruders are left out.
    Summary summary_;
    Detail detail_;
    std::size_t rows_ = 0; // In the detail.
    IndexWriter index_;
    CpuSet protectedCpus_;
    std::set<Uid> users_;
};

} // namespace coreshield::recording
