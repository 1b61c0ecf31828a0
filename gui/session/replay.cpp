#include "gui/session/replay.h"

#include "gui/style/format.h"

namespace coreshield {
namespace {

using recording::Downsampler;
using recording::TimeRange;

constexpr std::uint64_t slicesOfTheWhole = 600;
constexpr double slicesOfAView = 300;
constexpr double longestViewBySample = 60;

std::uint64_t nanosecondsOf(double seconds) {
    return static_cast<std::uint64_t>(std::max(seconds, 0.0) * 1e9);
}

} // namespace

Replay::Replay(const Path& file) : recording_(file) {
    formatter_ = recording_.formatter();
    refineTimer_.setSingleShot(true);
    refineTimer_.setInterval(std::chrono::milliseconds(100));
    connect(&refineTimer_, &QTimer::timeout, this, &Replay::refine);
    select(recording_.header().cpus);
    if (timeline().span().length() <= 0) {
        throw errorOf(
            ErrorKind::Failed,
            tr("%1 is damaged throughout. Fetch another copy.").arg(qt(printable(file.native()))));
    }
}

void Replay::narrow(Sample& sample) const {
    std::erase_if(sample.cpus,
                  [this](const CpuSample& each) { return !selection_.contains(each.cpu); });
}

void Replay::select(const CpuSet& cpus) {
    selection_ = cpus;
    history_ = History(Retention::All);
    changeHistory_ = {};
    detailSpan_ = {};
    Downsampler downsampler(
        recording_.whole().lengthNs() / slicesOfTheWhole, [this](const Sample& slice) {
            history_.timeline.setClock(secondsOf(slice.startNs()),
                                       recording_.unixNsAt(slice.startNs() + 1) / 1'000'000);
            history_.add(slice);
        });
    recording_.readSummaries(recording_.whole(), [&](recording::Summary& summary) {
        for (const recording::Change& change : summary.changes) {
            for (const Intruder& row : changeHistory_.take(change, selection_)) {
                markIntruder(row, secondsOf(change.monotonicNs));
            }
        }
        narrow(summary.total);
        downsampler.add(summary.total);
    });
    downsampler.finish();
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
    return detailSpan_.includes(clipped(span)) ? detail_ : history_;
}

void Replay::focusOn(Span span) {
    focus_ = clipped(span);
    refineTimer_.start();
}

void Replay::refine() {
    const bool bySample = focus_.length() <= longestViewBySample + 1;
    const std::uint64_t sliceNs = bySample ? 0 : nanosecondsOf(focus_.length() / slicesOfAView);
    const bool wholeWillDo = !bySample && std::max(sliceNs, nanosecondsOf(1)) >=
                                              recording_.whole().lengthNs() / slicesOfTheWhole;
    if (wholeWillDo ||
        (detailSpan_.includes(focus_) && detailSliceNs_ <= sliceNs + (sliceNs / 8))) {
        return;
    }
    const double margin = focus_.length() / 8;
    detailSpan_ = {focus_.from - margin, focus_.to + margin};
    detailSliceNs_ = sliceNs;
    detail_ = History(Retention::All);
    const TimeRange range{nanosecondsOf(detailSpan_.from), nanosecondsOf(detailSpan_.to)};
    if (bySample) {
        recording_.readSamples(range, [this](Sample& sample) {
            narrow(sample);
            detail_.add(sample);
        });
    } else {
        Downsampler downsampler(sliceNs, [this](const Sample& slice) { detail_.add(slice); });
        recording_.readSummaries(range, [&](recording::Summary& summary) {
            narrow(summary.total);
            downsampler.add(summary.total);
        });
        downsampler.finish();
    }
    Q_EMIT refined();
}

} // namespace coreshield
