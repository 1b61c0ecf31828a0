#include "common/recording/recording.h"

#include "common/clock.h"
#include "common/recording/codec.h"
#include "common/translation.h"

#include <cmath>
#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/stat.h>
#include <unistd.h>

namespace coreshield::recording {

Recording::Recording(Path file) : file_(std::move(file)) {
    open();
    const std::string start = bytesAt(0, preambleSize);
    const auto version = versionOf(start);
    if (version == 0U || (!version && !magic.starts_with(start.substr(0, magic.size())))) {
        refuse(translate("recordings",
                         "%1 is not a Core Shield recording. Make one with \"core-shieldctl "
                         "monitor --record\", or with Record in the window."));
    }
    if (version && *version > formatVersion) {
        throw Error(ErrorKind::Unsupported,
                    filled(translate("recordings",
                                     "%1 has format version %2, from a newer Core Shield; this one "
                                     "reads up to version %3. Open it with a newer release."),
                           printable(file_.native()), *version, formatVersion));
    }
    findFrames();
    if (chapters_.empty()) {
        refuse(translate("recordings", "%1 holds no samples: it ended, or is damaged, before its "
                                       "first second. Record again."));
    }
}

void Recording::refuse(const std::string& pattern) const {
    throw Error(ErrorKind::Failed, filled(pattern, printable(file_.native())));
}

void Recording::open() {
    descriptor_ =
        std::make_shared<FileDescriptor>(::open(file_.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    struct stat about{};
    if (!*descriptor_ || fstat(descriptor_->get(), &about) != 0) {
        const int code = errno;
        throw Error::system("Cannot read " + printable(file_.native()), code);
    }
    if (!S_ISREG(about.st_mode)) {
        refuse(translate("recordings",
                         "%1 is a folder, a pipe or a device. Name a recording's file."));
    }
    size_ = static_cast<std::uint64_t>(about.st_size);
    access_ = Access::of(file_).value_or(Access::ownerOnly());
    access_.mode |= S_IRUSR | S_IWUSR;
}

std::string Recording::bytesAt(std::uint64_t offset, std::size_t size) const {
    std::string bytes(size, '\0');
    const auto count = TEMP_FAILURE_RETRY(
        pread(descriptor_->get(), bytes.data(), size, static_cast<off_t>(offset)));
    bytes.resize(count > 0 ? static_cast<std::size_t>(count) : 0);
    return bytes;
}

template <class Message>
std::optional<Message> Recording::messageOf(Body body) const {
    try {
        return Decoder::decoded<Message>(messageIn(bytesAt(body.offset, body.size)));
    } catch (const std::exception&) {
        return std::nullopt;
    }
}

std::optional<Frame> Recording::frameAt(std::uint64_t offset) const {
    const auto frame = Frame::fromHead(bytesAt(offset, Frame::headSize + Frame::bodyMagic.size()));
    return frame && offset + Frame::headSize + frame->bodySize <= size_ ? frame : std::nullopt;
}

std::uint64_t Recording::nextFrameAfter(std::uint64_t offset) const {
    constexpr std::size_t blockSize = 4096;
    for (++offset; offset < size_; offset += blockSize) {
        const std::string block = bytesAt(offset, blockSize + Frame::bodyMagic.size() - 1);
        for (auto at = block.find(Frame::bodyMagic); at != std::string::npos;
             at = block.find(Frame::bodyMagic, at + 1)) {
            if (frameAt(offset + at - Frame::headSize)) {
                return offset + at - Frame::headSize;
            }
        }
    }
    return size_;
}

/// A head has no checksum. A chapter counts only if its two heads agree.
void Recording::findFrames() {
    const auto first = frameAt(preambleSize);
    Body body{preambleSize + Frame::headSize, first ? first->bodySize : 0};
    header_ = messageOf<Header>(body).value_or(Header{});
    Chapter begun; // Its summary has a size while its detail is awaited.
    bool skipped = false;
    for (std::uint64_t offset = body.offset + body.size; !header_.cpus.empty() && offset < size_;) {
        const auto frame = frameAt(offset);
        if (!frame) { // The size in the head before may be what is wrong.
            offset = nextFrameAfter(body.offset);
            skipped = true;
            continue;
        }
        body = {offset + Frame::headSize, frame->bodySize};
        offset = body.offset + body.size;
        const std::uint64_t endNs = chapters_.empty() ? frame->stretch.fromNs : whole().toNs;
        if (frame->kind == FrameKind::Summary) {
            skipped = skipped || begun.summary.size > 0;
            begun = {frame->stretch, frame->unixNs, body};
        } else if (frame->kind == FrameKind::Detail) {
            if (begun.summary.size > 0 && begun.stretch == frame->stretch &&
                begun.unixNs == frame->unixNs && frame->stretch.fromNs >= endNs) {
                chapters_.push_back({frame->stretch, frame->unixNs, begun.summary, body});
                if (std::exchange(skipped, false)) {
                    damaged_[endNs] = frame->stretch.fromNs - endNs;
                }
            } else {
                skipped = true;
            }
            begun = {};
        } else if (frame->kind == FrameKind::End && frame->stretch == Stretch{}) {
            isFinished_ = begun.summary.size == 0 && !skipped;
            return;
        }
    }
}

Stretch Recording::whole() const {
    return {chapters_.front().stretch.fromNs, chapters_.back().stretch.toNs};
}

std::span<const Recording::Chapter> Recording::chaptersIn(Stretch stretch) const {
    const auto first = std::ranges::upper_bound(
        chapters_, stretch.fromNs, {}, [](const Chapter& each) { return each.stretch.toNs; });
    // The last chapter can have no length, and only changes.
    return {first, std::partition_point(first, chapters_.end(), [&](const Chapter& each) {
                return each.stretch.fromNs < stretch.toNs || each.stretch.toNs == stretch.toNs;
            })};
}

Stretch Recording::covering(Stretch wanted) const {
    const auto chapters = chaptersIn(wanted);
    return chapters.empty()
               ? Stretch{}
               : Stretch{chapters.front().stretch.fromNs, chapters.back().stretch.toNs};
}

bool Recording::fits(const Sample& sample, const Chapter& chapter) const {
    return sample.monotonicNs >= chapter.stretch.fromNs &&
           sample.monotonicNs <= chapter.stretch.toNs &&
           std::ranges::all_of(
               sample.cpus,
               [this](const CpuSample& each) { return header_.cpus.contains(each.cpu); }) &&
           std::ranges::adjacent_find(sample.cpus, std::greater_equal{}, &CpuSample::cpu) ==
               sample.cpus.end();
}

void Recording::readSummaries(Stretch stretch, const std::function<void(Summary&)>& visit) const {
    for (const Chapter& chapter : chaptersIn(stretch)) {
        if (auto summary = messageOf<Summary>(chapter.summary);
            summary && fits(summary->total, chapter)) {
            for (const User& user : summary->users) {
                users_[user.uid] = user.name;
            }
            visit(*summary);
        } else {
            damaged_[chapter.stretch.fromNs] = chapter.stretch.lengthNs();
        }
    }
}

void Recording::readSamples(Stretch stretch, const std::function<void(Sample&)>& visit) const {
    for (const Chapter& chapter : chaptersIn(stretch)) {
        if (auto detail = messageOf<Detail>(chapter.detail);
            detail && std::ranges::is_sorted(detail->samples, {}, &Sample::monotonicNs) &&
            std::ranges::all_of(detail->samples,
                                [&](const Sample& each) { return fits(each, chapter); })) {
            std::ranges::for_each(detail->samples, visit);
        } else {
            damaged_[chapter.stretch.fromNs] = chapter.stretch.lengthNs();
        }
    }
}

std::uint64_t Recording::unixNsAt(std::uint64_t momentNs) const {
    const auto later = std::ranges::lower_bound(
        chapters_, momentNs, {}, [](const Chapter& each) { return each.stretch.toNs; });
    const Chapter& chapter = later != chapters_.end() ? *later : chapters_.back();
    return chapter.unixNs - chapter.stretch.toNs + momentNs;
}

std::string Recording::dateOf(std::uint64_t momentNs) const {
    return fmt::format("{:%F %T %z}", fmt::localtime(static_cast<std::time_t>(unixNsAt(momentNs) /
                                                                              1'000'000'000)));
}

TraceWords Recording::words() const {
    return {.unixNs = [this](std::uint64_t momentNs) { return unixNsAt(momentNs); },
            .user =
                [this](Uid uid) {
                    return users_.contains(uid) ? users_.at(uid) : std::to_string(uid);
                }};
}

std::optional<std::string> Recording::pausesIn(Stretch stretch) const {
    constexpr std::uint64_t noticeableNs = 1'000'000'000;
    std::uint64_t pausedNs = 0;
    const Chapter* before = nullptr;
    for (const Chapter& chapter : chaptersIn(stretch)) {
        const std::uint64_t gapNs = before != nullptr && !damaged_.contains(before->stretch.toNs)
                                        ? chapter.stretch.fromNs - before->stretch.toNs
                                        : 0;
        pausedNs += gapNs >= noticeableNs ? gapNs : 0;
        before = &chapter;
    }
    return pausedNs > 0 ? std::optional(filled(
                              translate("recordings", "No samples came for %1, as when the helper "
                                                      "restarts. The figures leave that time out."),
                              formatDuration(pausedNs)))
                        : std::nullopt;
}

std::optional<std::string> Recording::clockStepsIn(Stretch stretch) const {
    constexpr double noticeableSeconds = 1;
    const auto stepBetween = [](const Chapter& one, const Chapter& next) {
        return secondsOf(next.unixNs) - secondsOf(one.unixNs) -
               secondsOf(next.stretch.toNs - one.stretch.toNs);
    };
    const auto chapters = chaptersIn(stretch);
    const auto before =
        std::ranges::adjacent_find(chapters, [&](const auto& one, const auto& next) {
            return std::abs(stepBetween(one, next)) >= noticeableSeconds;
        });
    if (before == chapters.end()) {
        return std::nullopt;
    }
    return filled(translate("recordings",
                            "The time of day jumps, first after %1: the clock was set, or the "
                            "machine slept. Lengths and rates count only the time that it ran."),
                  formatDuration(before->stretch.toNs - whole().fromNs));
}

std::vector<std::string> Recording::flaws() const {
    std::vector<std::string> sentences;
    if (!isFinished_) {
        sentences.push_back(filled(
            translate("recordings",
                      "The recording is cut off after %1: it is still being made, or met a crash, "
                      "a full disk or damage. All before the cut is here."),
            formatDuration(whole().lengthNs())));
    }
    if (!damaged_.empty()) {
        std::uint64_t lostNs = 0;
        for (const auto& part : damaged_) {
            lostNs += part.second;
        }
        const std::string date = dateOf(damaged_.begin()->first);
        sentences.push_back(
            lostNs == 0
                ? filled(translate(
                             "recordings",
                             "The recording is damaged at %1, and something may be missing there."),
                         date)
                : filled(translate("recordings", "Damaged parts of the recording are left out: at "
                                                 "least %1, the first at %2."),
                         formatDuration(lostNs), date));
    }
    return sentences;
}

} // namespace coreshield::recording
