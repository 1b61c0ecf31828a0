#include "recording/recording.h"

#include "base/clock.h"
#include "base/translation.h"
#include "recording/codec.h"
#include "recording/columns.h"

#include <cmath>
#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/stat.h>
#include <unistd.h>

namespace coreshield::recording {

Recording::Recording(Path file, Progress progress)
    : file_(std::move(file)), progress_(std::move(progress)) {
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
    version_ = version.value_or(0);
    findFrames();
    if (chunks_.empty()) {
        refuse(translate("recordings", "%1 holds no samples: it ended, or is damaged, before its "
                                       "first second. Record again."));
    }
}

void Recording::refuse(const std::string& pattern) const {
    throw Error(ErrorKind::Failed, filled(pattern, printable(file_.native())));
}

void Recording::report(std::uint64_t done, std::uint64_t whole) const {
    if (progress_) {
        progress_(static_cast<double>(done) / static_cast<double>(whole));
    }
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
        const std::string bytes = messageIn(bytesAt(body.offset, body.size));
        if constexpr (!std::is_same_v<Message, Header>) {
            if (Message message; version_ > 1) {
                fromColumns(bytes, message);
                return message;
            }
        }
        return Decoder::decoded<Message>(bytes);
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

/// A head has no checksum. A chunk counts only if its two heads agree.
void Recording::findFrames() {
    const auto first = frameAt(preambleSize);
    Body body{preambleSize + Frame::headSize, first ? first->bodySize : 0};
    header_ = messageOf<Header>(body).value_or(Header{});
    Chunk begun; // Its summary has a size while its detail is awaited.
    bool skipped = false;
    for (std::uint64_t offset = body.offset + body.size; !header_.cpus.empty() && offset < size_;) {
        report(offset, size_);
        const auto frame = frameAt(offset);
        if (!frame) { // The size in the head before may be what is wrong.
            offset = nextFrameAfter(body.offset);
            skipped = true;
            continue;
        }
        body = {offset + Frame::headSize, frame->bodySize};
        offset = body.offset + body.size;
        const std::uint64_t endNs = chunks_.empty() ? frame->range.fromNs : whole().toNs;
        if (frame->kind == FrameKind::Summary) {
            skipped = skipped || begun.summary.size > 0;
            begun = {frame->range, frame->unixNs, body};
        } else if (frame->kind == FrameKind::Detail) {
            if (begun.summary.size > 0 && begun.range == frame->range &&
                begun.unixNs == frame->unixNs && frame->range.fromNs >= endNs) {
                chunks_.push_back({frame->range, frame->unixNs, begun.summary, body});
                if (std::exchange(skipped, false)) {
                    damaged_[endNs] = frame->range.fromNs - endNs;
                }
            } else {
                skipped = true;
            }
            begun = {};
        } else if (frame->kind == FrameKind::Index) {
            index_.emplace(frame->range.fromNs, Sum{frame->range.toNs, body});
        } else if (frame->kind == FrameKind::End && frame->range == TimeRange{}) {
            isFinished_ = begun.summary.size == 0 && !skipped;
            return;
        }
    }
}

TimeRange Recording::whole() const {
    return {chunks_.front().range.fromNs, chunks_.back().range.toNs};
}

std::span<const Recording::Chunk> Recording::chunksIn(TimeRange range) const {
    const auto first = std::ranges::upper_bound(chunks_, range.fromNs, {},
                                                [](const Chunk& each) { return each.range.toNs; });
    // The last chunk can have no length, and only changes.
    return {first, std::partition_point(first, chunks_.end(), [&](const Chunk& each) {
                return each.range.fromNs < range.toNs || each.range.toNs == range.toNs;
            })};
}

TimeRange Recording::covering(TimeRange wanted) const {
    const auto chunks = chunksIn(wanted);
    return chunks.empty() ? TimeRange{}
                          : TimeRange{chunks.front().range.fromNs, chunks.back().range.toNs};
}

bool Recording::fits(const Sample& sample, TimeRange range) const {
    return sample.monotonicNs >= range.fromNs && sample.monotonicNs <= range.toNs &&
           std::ranges::all_of(
               sample.cpus,
               [this](const CpuSample& each) { return header_.cpus.contains(each.cpu); }) &&
           std::ranges::adjacent_find(sample.cpus, std::greater_equal{}, &CpuSample::cpu) ==
               sample.cpus.end();
}

std::optional<Summary> Recording::indexedSummary(TimeRange limits) const {
    const auto [first, last] = index_.equal_range(limits.fromNs);
    for (auto entry = last; entry != first;) {
        const Sum& sum = (--entry)->second;
        if (auto summary = sum.toNs <= limits.toNs ? messageOf<Summary>(sum.body) : std::nullopt;
            summary && sum.toNs > limits.fromNs && fits(summary->total, {sum.toNs, sum.toNs})) {
            return summary;
        }
    }
    return std::nullopt;
}

void Recording::readSummaries(TimeRange range, const std::function<void(Summary&)>& visit,
                              std::uint64_t longestNs) const {
    const auto chunks = chunksIn(range);
    std::uint64_t indexedToNs = 0;
    for (std::uint64_t done = 0; const Chunk& chunk : chunks) {
        const std::uint64_t fromNs = chunk.range.fromNs;
        if (++done; fromNs < indexedToNs) {
            continue;
        }
        report(done - 1, chunks.size());
        auto summary = indexedSummary(
            {fromNs, fromNs + std::min(longestNs, chunks.back().range.toNs - fromNs)});
        if (summary) {
            indexedToNs = summary->total.monotonicNs;
        } else if (summary = messageOf<Summary>(chunk.summary);
                   !summary || !fits(summary->total, chunk.range)) {
            damaged_[fromNs] = chunk.range.lengthNs();
            continue;
        }
        for (const User& user : summary->users) {
            users_[user.uid] = user.name;
        }
        visit(*summary);
    }
}

void Recording::readSamples(TimeRange range, const std::function<void(Sample&)>& visit) const {
    const auto chunks = chunksIn(range);
    for (std::uint64_t done = 0; const Chunk& chunk : chunks) {
        report(done++, chunks.size());
        if (auto detail = messageOf<Detail>(chunk.detail);
            detail && std::ranges::is_sorted(detail->samples, {}, &Sample::monotonicNs) &&
            std::ranges::all_of(detail->samples,
                                [&](const Sample& each) { return fits(each, chunk.range); })) {
            std::ranges::for_each(detail->samples, visit);
        } else {
            damaged_[chunk.range.fromNs] = chunk.range.lengthNs();
        }
    }
}

std::uint64_t Recording::unixNsAt(std::uint64_t momentNs) const {
    const auto later = std::ranges::lower_bound(chunks_, momentNs, {},
                                                [](const Chunk& each) { return each.range.toNs; });
    const Chunk& chunk = later != chunks_.end() ? *later : chunks_.back();
    return chunk.unixNs - chunk.range.toNs + momentNs;
}

std::string Recording::dateOf(std::uint64_t momentNs) const {
    return fmt::format("{:%F %T %z}", localTime(unixNsAt(momentNs) / 1'000'000'000));
}

TraceFormatter Recording::formatter() const {
    return {.unixNs = [this](std::uint64_t momentNs) { return unixNsAt(momentNs); },
            .user =
                [this](Uid uid) {
                    return users_.contains(uid) ? users_.at(uid) : std::to_string(uid);
                }};
}

std::optional<std::string> Recording::pausesIn(TimeRange range) const {
    constexpr std::uint64_t noticeableNs = 1'000'000'000;
    std::uint64_t pausedNs = 0;
    const Chunk* before = nullptr;
    for (const Chunk& chunk : chunksIn(range)) {
        const std::uint64_t gapNs = before != nullptr && !damaged_.contains(before->range.toNs)
                                        ? chunk.range.fromNs - before->range.toNs
                                        : 0;
        pausedNs += gapNs >= noticeableNs ? gapNs : 0;
        before = &chunk;
    }
    if (header_.keepNs > 0) {
        return filled(
            translate("recordings",
                      "This is a flight recording. It holds only the %1 before each miss and a "
                      "second after it, so its rates are not those of the whole run."),
            formatDuration(header_.keepNs));
    }
    return pausedNs > 0 ? std::optional(filled(
                              translate("recordings", "No samples came for %1, as when the helper "
                                                      "restarts. The figures leave that time out."),
                              formatDuration(pausedNs)))
                        : std::nullopt;
}

std::optional<std::string> Recording::clockStepsIn(TimeRange range) const {
    constexpr double noticeableSeconds = 1;
    const auto stepBetween = [](const Chunk& one, const Chunk& next) {
        return secondsOf(next.unixNs) - secondsOf(one.unixNs) -
               secondsOf(next.range.toNs - one.range.toNs);
    };
    const auto chunks = chunksIn(range);
    const auto before = std::ranges::adjacent_find(chunks, [&](const auto& one, const auto& next) {
        return std::abs(stepBetween(one, next)) >= noticeableSeconds;
    });
    if (before == chunks.end()) {
        return std::nullopt;
    }
    return filled(translate("recordings",
                            "The time of day jumps, first after %1: the clock was set, or the "
                            "machine slept. Lengths and rates count only the time that it ran."),
                  formatDuration(before->range.toNs - whole().fromNs));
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
