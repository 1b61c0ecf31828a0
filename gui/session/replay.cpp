#include "gui/session/replay.h"

#include "gui/style/format.h"
#include "tools/lab/recorded.h"

namespace coreshield {
namespace {

using recording::Downsampler;
using recording::TimeRange;

constexpr std::uint64_t slicesOfTheWhole = 600;
constexpr std::uint64_t fewestSlicesAtFirst = 40; // The view is refined a moment later.
constexpr double slicesOfAView = 300;
constexpr double longestViewBySample = 60;

std::uint64_t nanosecondsOf(double seconds) {
    return static_cast<std::uint64_t>(std::max(seconds, 0.0) * 1e9);
}

void narrow(Sample& sample, const CpuSet& cpus) {
    std::erase_if(sample.cpus, [&](const CpuSample& each) { return !cpus.contains(each.cpu); });
}

/// With a `sliceNs` of 0, each sample.
void readInto(History& history, const recording::Recording& file, const CpuSet& cpus, Span span,
              std::uint64_t sliceNs) {
    const TimeRange range{nanosecondsOf(span.from), nanosecondsOf(span.to)};
    if (sliceNs == 0) {
        file.readSamples(range, [&](Sample& sample) {
            narrow(sample, cpus);
            history.add(sample);
        });
        return;
    }
    Downsampler downsampler(sliceNs, [&](const Sample& slice) { history.add(slice); });
    file.readSummaries(
        range,
        [&](recording::Summary& summary) {
            narrow(summary.total, cpus);
            downsampler.add(summary.total);
        },
        sliceNs);
    downsampler.finish();
}

} // namespace

Replay::Overview::Overview(const Path& file, const recording::Recording::Progress& progress)
    : Overview(recording::Recording(file, progress), {}) {}

Replay::Overview::Overview(recording::Recording source, const CpuSet& selected)
    : recording(std::move(source)), cpus(selected.empty() ? recording.header().cpus : selected) {
    Downsampler downsampler(
        recording.whole().lengthNs() / slicesOfTheWhole, [this](const Sample& slice) {
            history.timeline.setClock(secondsOf(slice.startNs()),
                                      recording.unixNsAt(slice.startNs() + 1) / 1'000'000);
            history.add(slice);
        });
    recording.readSummaries(
        recording.whole(),
        [&](recording::Summary& summary) {
            for (const recording::Change& change : summary.changes) {
                for (const Intruder& row : changeHistory.take(change, cpus)) {
                    attempts.emplace_back(Intruder{.name = row.name, .asked = row.asked},
                                          secondsOf(change.monotonicNs));
                }
            }
            narrow(summary.total, cpus);
            downsampler.add(summary.total);
        },
        recording.whole().lengthNs() / fewestSlicesAtFirst);
    downsampler.finish();
    if (history.timeline.span().length() <= 0) {
        throw errorOf(ErrorKind::Failed, tr("%1 is damaged throughout. Fetch another copy.")
                                             .arg(qt(printable(recording.file().native()))));
    }
    lab = lab::findingsIn(recording, changeHistory.markers);
    recording.setProgress({});
}

Replay::Replay(Overview overview) : recording_(overview.recording) {
    formatter_ = recording_.formatter();
    refineTimer_.setSingleShot(true);
    refineTimer_.setInterval(std::chrono::milliseconds(100));
    connect(&refineTimer_, &QTimer::timeout, this, &Replay::refine);
    show(std::move(overview));
}

void Replay::show(Overview overview) {
    refining_ = {};
    selection_ = overview.cpus;
    history_ = std::move(overview.history);
    changeHistory_ = std::move(overview.changeHistory);
    lab_ = std::move(overview.lab);
    detail_ = {};
    for (const auto& [intruder, moment] : overview.attempts) {
        markIntruder(intruder, moment);
    }
    intruders_ = changeHistory_.intruders;
    for (recording::Marker marker : changeHistory_.markers) {
        marker.monotonicNs = std::max(marker.monotonicNs, recording_.whole().fromNs);
        mark(marker);
    }
    Q_EMIT selectionChanged();
    Q_EMIT intrudersChanged();
    Q_EMIT stateChanged();
}

Span Replay::clipped(Span span) const {
    const Span whole = timeline().span();
    return {std::clamp(span.from, whole.from, whole.to), std::clamp(span.to, whole.from, whole.to)};
}

const History& Replay::historyOf(Span span) const {
    return detail_.span.includes(clipped(span)) ? detail_.history : history_;
}

void Replay::focusOn(Span span) {
    focus_ = clipped(span);
    refineTimer_.start();
}

void Replay::refine() {
    const bool bySample = focus_.length() <= longestViewBySample + 1;
    const std::uint64_t sliceNs = bySample ? 0 : nanosecondsOf(focus_.length() / slicesOfAView);
    const bool wholeWillDo =
        !bySample && !recording_.hasIndex() &&
        std::max(sliceNs, nanosecondsOf(1)) >= recording_.whole().lengthNs() / slicesOfTheWhole;
    if (wholeWillDo ||
        (detail_.span.includes(focus_) && detail_.sliceNs <= sliceNs + (sliceNs / 8))) {
        refining_.request_stop(); // It is of a range that is no longer in view.
        return;
    }
    const double margin = focus_.length() / 8;
    const auto detail =
        std::make_shared<Detail>(Detail{{focus_.from - margin, focus_.to + margin}, sliceNs});
    const auto file = std::make_shared<recording::Recording>(recording_);
    refining_ = std::jthread([this, detail, file, cpus = selection_](const std::stop_token& stop) {
        file->setProgress([&](double) {
            if (stop.stop_requested()) {
                throw Error(ErrorKind::Cancelled, "Another range is wanted.");
            }
        });
        const bool isRead =
            attempt([&] {
                readInto(detail->history, *file, cpus, detail->span, detail->sliceNs);
            }).ok();
        file->setProgress({});
        const auto adopt = [=, this] {
            if (isRead && !stop.stop_requested()) {
                recording_ = *file; // It knows of any damage that it has met.
                detail_ = std::move(*detail);
                Q_EMIT refined();
            }
        };
        QMetaObject::invokeMethod(this, adopt, Qt::QueuedConnection);
    });
}

} // namespace coreshield
