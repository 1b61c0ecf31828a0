#pragma once

#include "gui/session/observation.h"
#include "recording/digest.h"
#include "tools/lab/findings.h"

#include <QTimer>
#include <thread>

namespace coreshield {

/// A recording, for the pages to show. However long it is, only a coarse history of the whole stays
/// in memory, and a fine one of the range in view.
class Replay : public Observation {
    Q_OBJECT

public:
    /// One pass through the whole file, for some of its CPUs. Any thread can make it.
    struct Overview {
        /// Both throw if the file cannot be read.
        explicit Overview(const Path& file, const recording::Recording::Progress& progress = {});
        Overview(recording::Recording source, const CpuSet& selected);

        recording::Recording recording;
        CpuSet cpus;
        History history{Retention::All};
        recording::ChangeHistory changeHistory;
        std::vector<std::pair<Intruder, double>> attempts; // With their moments.
        std::optional<lab::Findings> lab;                  // If it is of the lab.
    };

    explicit Replay(Overview overview);

    bool isLive() const override { return false; }
    const History& historyOf(Span span) const override;
    void focusOn(Span span) override;

    const recording::Recording& recording() const { return recording_; }
    const recording::ChangeHistory& changeHistory() const { return changeHistory_; }
    const std::optional<lab::Findings>& lab() const { return lab_; }
    /// Of the same recording.
    void show(Overview overview);

private:
    struct Detail {
        Span span;
        std::uint64_t sliceNs = 0; // 0 for every sample.
        History history{Retention::All};
    };

    Span clipped(Span span) const;
    void refine();

    recording::Recording recording_;
    recording::ChangeHistory changeHistory_;
    std::optional<lab::Findings> lab_;
    Detail detail_;
    Span focus_;
    QTimer refineTimer_; // Scrolling asks far more often than a range can be read.
    std::jthread refining_;
};

} // namespace coreshield
