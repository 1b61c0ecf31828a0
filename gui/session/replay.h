#pragma once

#include "gui/session/observation.h"
#include "recording/digest.h"

#include <QTimer>

namespace coreshield {

/// A recording, for the pages to show. However long it is, only a coarse history of the whole stays
/// in memory, and a fine one of the range in view.
class Replay : public Observation {
    Q_OBJECT

public:
    /// Throws if the file cannot be opened.
    explicit Replay(const Path& file);

    bool isLive() const override { return false; }
    const History& historyOf(Span span) const override;
    void focusOn(Span span) override;

    const recording::Recording& recording() const { return recording_; }
    const recording::ChangeHistory& changeHistory() const { return changeHistory_; }
    void select(const CpuSet& cpus);

private:
    void narrow(Sample& sample) const;
    Span clipped(Span span) const;
    void refine();

    recording::Recording recording_;
    recording::ChangeHistory changeHistory_;
    History detail_;
    Span detailSpan_;
    std::uint64_t detailSliceNs_ = 0; // 0 for every sample.
    Span focus_;
    QTimer refineTimer_; // Scrolling asks far more often than a range can be read.
};

} // namespace coreshield
