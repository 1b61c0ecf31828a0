#pragma once

#include "common/draft.h"
#include "common/recording/frames.h"
#include "common/trace/trace_words.h"

#include <map>
#include <memory>
#include <span>

namespace coreshield::recording {

/// Reads a recording. Opening only finds its frames; each is read when it is asked for. A copy
/// reads the same file, also after that has been replaced, and can go to another thread.
class Recording {
public:
    /// Throws unless the file holds at least one second of a recording that this release can read.
    explicit Recording(Path file);

    const Path& file() const { return file_; }
    const Header& header() const { return header_; }
    /// For what is made from it.
    const Access& access() const { return access_; }
    Stretch whole() const;
    /// Whole chapters, so a little more than `wanted`. Empty if there are none.
    Stretch covering(Stretch wanted) const;
    std::uint64_t unixNsAt(std::uint64_t momentNs) const;
    /// "2026-03-01 14:02:07 +0100"
    std::string dateOf(std::uint64_t momentNs) const;
    /// With the users of the summaries that have been read. It refers to this object.
    TraceWords words() const;
    /// What is missing: the end, or the damaged parts that reading has met.
    std::vector<std::string> flaws() const;

    /// Says so if the helper was away for some of `stretch`.
    std::optional<std::string> pausesIn(Stretch stretch) const;
    /// Says so if the time of day jumped there.
    std::optional<std::string> clockStepsIn(Stretch stretch) const;

    /// These go through the chapters that `stretch` touches, and pass over damaged ones.
    void readSummaries(Stretch stretch, const std::function<void(Summary&)>& visit) const;
    void readSamples(Stretch stretch, const std::function<void(Sample&)>& visit) const;

private:
    struct Body {
        std::uint64_t offset = 0;
        std::uint32_t size = 0;
    };
    /// A summary and its detail.
    struct Chapter {
        Stretch stretch;
        std::uint64_t unixNs = 0;
        Body summary;
        Body detail;
    };

    void open();
    void findFrames();
    std::optional<Frame> frameAt(std::uint64_t offset) const;
    /// The first one whose body begins after `offset`; the file's size if there is none.
    std::uint64_t nextFrameAfter(std::uint64_t offset) const;
    [[noreturn]] void refuse(const std::string& pattern) const;
    std::string bytesAt(std::uint64_t offset, std::size_t size) const;
    std::span<const Chapter> chaptersIn(Stretch stretch) const;
    bool fits(const Sample& sample, const Chapter& chapter) const;
    template <class Message>
    std::optional<Message> messageOf(Body body) const;

    Path file_;
    std::shared_ptr<FileDescriptor> descriptor_;
    std::uint64_t size_ = 0;
    Access access_;
    Header header_;
    std::vector<Chapter> chapters_;
    bool isFinished_ = false;
    mutable std::map<std::uint64_t, std::uint64_t> damaged_; // Lengths, by their starts.
    mutable std::map<Uid, std::string> users_;
};

} // namespace coreshield::recording
