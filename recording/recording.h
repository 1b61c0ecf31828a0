#pragma once

#include "base/atomic_file.h"
#include "model/trace_formatter.h"
#include "recording/frames.h"

#include <map>
#include <memory>
#include <span>

namespace coreshield::recording {

/// Reads a recording. Opening only finds its frames; each is read when it is asked for. A copy
/// reads the same file, also after that has been replaced, and can go to another thread.
class Recording {
public:
    /// Hears how far each pass through the file is, 0 to 1. It can throw, to give up.
    using Progress = std::function<void(double)>;

    /// Throws unless the file holds at least one second of a recording that this release can read.
    explicit Recording(Path file, Progress progress = {});

    void setProgress(Progress progress) { progress_ = std::move(progress); }

    const Path& file() const { return file_; }
    const Header& header() const { return header_; }
    bool hasIndex() const { return !index_.empty(); }
    /// For what is made from it.
    const Access& access() const { return access_; }
    TimeRange whole() const;
    /// Whole chunks, so a little more than `wanted`. Empty if there are none.
    TimeRange covering(TimeRange wanted) const;
    std::uint64_t unixNsAt(std::uint64_t momentNs) const;
    /// "2026-03-01 14:02:07 +0100"
    std::string dateOf(std::uint64_t momentNs) const;
    /// With the users of the summaries that have been read. It refers to this object.
    TraceFormatter formatter() const;
    /// What is missing: the end, or the damaged parts that reading has met.
    std::vector<std::string> flaws() const;

    /// Says so if the helper was away for some of `range`.
    std::optional<std::string> pausesIn(TimeRange range) const;
    /// Says so if the time of day jumped there.
    std::optional<std::string> clockStepsIn(TimeRange range) const;

    /// These go through the chunks that `range` touches, and pass over damaged ones.
    /// Summaries of up to `longestNs` come from the index, where it has them.
    void readSummaries(TimeRange range, const std::function<void(Summary&)>& visit,
                       std::uint64_t longestNs = 0) const;
    void readSamples(TimeRange range, const std::function<void(Sample&)>& visit) const;

private:
    struct Body {
        std::uint64_t offset = 0;
        std::uint32_t size = 0;
    };
    /// A summary and its detail.
    struct Chunk {
        TimeRange range;
        std::uint64_t unixNs = 0;
        Body summary;
        Body detail;
    };

    /// A frame of the index.
    struct Sum {
        std::uint64_t toNs = 0;
        Body body;
    };

    void open();
    void report(std::uint64_t done, std::uint64_t whole) const;
    void findFrames();
    std::optional<Frame> frameAt(std::uint64_t offset) const;
    /// The first one whose body begins after `offset`; the file's size if there is none.
    std::uint64_t nextFrameAfter(std::uint64_t offset) const;
    [[noreturn]] void refuse(const std::string& pattern) const;
    std::string bytesAt(std::uint64_t offset, std::size_t size) const;
    std::span<const Chunk> chunksIn(TimeRange range) const;
    bool fits(const Sample& sample, TimeRange range) const;
    /// The longest that begins with `limits`, and ends within them.
    std::optional<Summary> indexedSummary(TimeRange limits) const;
    template <class Message>
    std::optional<Message> messageOf(Body body) const;

    Path file_;
    Progress progress_;
    std::shared_ptr<FileDescriptor> descriptor_;
    std::uint64_t size_ = 0;
    Access access_;
    std::uint32_t version_ = 0;
    Header header_;
    std::vector<Chunk> chunks_;
    std::multimap<std::uint64_t, Sum> index_; // By their starts; the shorter first.
    bool isFinished_ = false;
    mutable std::map<std::uint64_t, std::uint64_t> damaged_; // Lengths, by their starts.
    mutable std::map<Uid, std::string> users_;
};

} // namespace coreshield::recording
