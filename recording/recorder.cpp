#include "recording/recorder.h"

#include "base/translation.h"
#include "recording/codec.h"
#include "recording/columns.h"

namespace coreshield::recording {
namespace {

constexpr std::uint64_t chunkNs = 950'000'000; // Ten samples, even if they run short.
constexpr std::size_t chunkRows = 50'000;      // Hundreds of CPUs must fit in a frame too.

constexpr OutputFormat recordingFormat{
    CORE_SHIELD_TEXT("files", "a recording"),
    [](std::string_view start) { return start.starts_with(magic); }, OutputFormat::Earlier::Kept};

std::string withSentence(const std::string& text, const std::string& more) {
    return more.empty() ? text : text + ' ' + more;
}

std::size_t rowsIn(const Sample& sample) {
    std::size_t rows = sample.starts ? sample.starts->programs.size() : 0;
    for (const CpuSample& cpu : sample.cpus) {
        rows += cpu.tasks.size() + cpu.hardSources.size() + cpu.vcpus.size() +
                (cpu.interruptions ? cpu.interruptions->causes.size() : 0);
    }
    return rows;
}

} // namespace

void Recorder::check(const Path& file) {
    if (file == "-" || isStandardOutput(file)) {
        throw Error(ErrorKind::InvalidArgument,
                    translate("recordings", "A recording cannot share standard output with the "
                                            "text. Name a file, or a pipe of its own."));
    }
    OutputFile::check(file, recordingFormat);
}

Recorder::Recorder(const Path& file, const Header& header, Listener tell,
                   std::function<std::uint64_t(std::uint64_t)> unixNs)
    : tell_(std::move(tell)), source_(header.source), cpus_(header.cpus.list()),
      unixNs_(std::move(unixNs)), sinceNs_(monotonicNs()) {
    check(file);
    // A trace can reveal the timing of keystrokes, so it is for its owner alone.
    file_.emplace(file, recordingFormat, Access::ownerOnly())
        .write(preamble() + Frame{FrameKind::Header}.around(encoded(header)));
}

void Recorder::add(const Sample& sample) {
    if (!file_ || sample.source != source_ || sample.monotonicNs <= endNs_ ||
        !std::ranges::equal(sample.cpus, cpus_, {}, &CpuSample::cpu)) {
        return;
    }
    if (startNs_ && sample.startNs() > endNs_ + chunkNs) { // No sum spans a pause.
        pause();
        closeIndex();
    }
    if (detail_.samples.empty()) {
        writtenNs_ = std::max(writtenNs_, sample.startNs());
        startNs_ = startNs_.value_or(writtenNs_);
    }
    endNs_ = sample.monotonicNs;
    noteUsers(sample);
    Sample& lean = detail_.samples.emplace_back(sample);
    dropAdvice(lean);
    summary_.total.append(lean);
    rows_ += rowsIn(lean);
    if (endNs_ - writtenNs_ >= chunkNs || rows_ >= chunkRows) {
        flush();
    }
}

void Recorder::add(Change change) {
    if (!file_) {
        return;
    }
    if (auto& report = change.intruders) {
        std::erase_if(report->intruders,
                      [this](const Intruder& row) { return row.lastMonotonicNs < sinceNs_; });
        for (const Intruder& row : report->intruders) {
            noteUser(row.uid);
        }
    } else {
        pause(); // No summary mixes before with after.
        const CpuSet held = change.status ? change.status->cpus : protectedCpus_;
        if (std::exchange(protectedCpus_, held) != held || !change.mark.empty()) {
            closeIndex();
        }
    }
    summary_.changes.push_back(std::move(change));
}

void Recorder::pause() {
    if (file_ && !detail_.samples.empty()) {
        flush();
    }
}

void Recorder::noteUser(std::optional<Uid> uid) {
    if (uid && users_.insert(*uid).second) {
        summary_.users.push_back({*uid, userName(*uid)});
    }
}

void Recorder::noteUserOf(const std::optional<Actor>& actor) {
    noteUser(actor ? actor->uid : std::nullopt);
}

void Recorder::noteUsers(const Miss& miss) {
    for (const MissPart& part : miss.parts) {
        noteUserOf(part.actor);
        for (const Delay& holders : part.holderDelays) {
            noteUserOf(holders.actor);
        }
    }
}

void Recorder::noteUsers(const Sample& sample) {
    for (const CpuSample& cpu : sample.cpus) {
        if (!cpu.interruptions) {
            continue;
        }
        for (const Interruption& record : cpu.interruptions->records) {
            for (const Segment& segment : record.timeline) {
                noteUserOf(segment.actor);
            }
        }
    }
    if (sample.deadlines) {
        for (const Miss& miss : sample.deadlines->misses) {
            noteUsers(miss);
        }
    }
    if (sample.starts) {
        for (const ProgramStart& start : sample.starts->programs) {
            noteUser(start.actor.uid);
        }
    }
}

void Recorder::flush() {
    Summary summary = std::exchange(summary_, {});
    summary.total.monotonicNs = endNs_;
    summary.total.source = source_;
    summary.shorten();
    rows_ = 0;
    Frame frame{FrameKind::Summary, {std::exchange(writtenNs_, endNs_), endNs_}, unixNs_(endNs_)};
    tryStep([&](OutputFile& file) {
        file.write(frame.around(inColumns(summary)));
        frame.kind = FrameKind::Detail;
        file.write(frame.around(inColumns(std::exchange(detail_, {}))));
        const bool wasTold = !file.fateOfEarlier().empty();
        file.publish();
        savedNs_ = lengthNs();
        if (!wasTold && !file.fateOfEarlier().empty()) {
            tell_(file.fateOfEarlier());
        }
        if (frame.range.lengthNs() > 0) { // The last can have only changes.
            file.write(index_.add(summary, frame.range));
        }
    });
}

void Recorder::closeIndex() {
    tryStep([this](OutputFile& file) { file.write(index_.close()); });
}

void Recorder::tryStep(const std::function<void(OutputFile&)>& step) {
    const auto error = file_ ? failureOf(attempt([&] { step(*file_); })) : std::nullopt;
    if (!file_ || !error) {
        return;
    }
    const auto pattern =
        error->systemCode() == ENOENT
            ? translate(
                  "recordings",
                  "The recording ends here. A copy, if there is one, holds up to the first %1.")
            : translate("recordings", "The recording ends here, and holds the first %1.");
    const std::string left = savedNs_ == 0
                                 ? translate("recordings", "Nothing of this recording is kept.")
                                 : filled(pattern, formatDuration(savedNs_));
    failure_ = Error(ErrorKind::Failed,
                     withSentence(withSentence(error->what(), left), file_->fateOfEarlier()));
    file_.reset();
}

void Recorder::finish() {
    if (file_ && startNs_ && (!detail_.samples.empty() || !summary_.changes.empty())) {
        flush();
    }
    closeIndex();
    tryStep([this](OutputFile& file) {
        if (!startNs_) {
            throw Error(ErrorKind::Failed, translate("recordings", "No sample had come yet."));
        }
        file.write(Frame{FrameKind::End}.around({}));
        file.commit();
        outcome_ = withSentence(filled(translate("recordings", "Recorded %1 in %2."),
                                       formatDuration(savedNs_), printable(file.name().native())),
                                file.fateOfEarlier());
    });
    file_.reset();
}

} // namespace coreshield::recording
