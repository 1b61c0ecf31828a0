#pragma once

#include "gui/models/history.h"
#include "model/intruder.h"
#include "model/trace_formatter.h"

#include <QObject>

namespace coreshield {

namespace recording {
struct Marker;
}

/// What was seen on the selected CPUs: live in a Session, or from a file in a Replay.
class Observation : public QObject {
    Q_OBJECT

public:
    virtual bool isLive() const = 0;
    /// Never empty.
    const CpuSet& selection() const { return selection_; }
    /// All of it, with the marks and the clock.
    const Timeline& timeline() const { return history_.timeline; }
    /// The finest that there is of `span`.
    virtual const History& historyOf(Span /*span*/) const { return history_; }
    /// The user is looking at `span`. refined() follows if there is more to see.
    virtual void focusOn(Span /*span*/) {}
    const IntruderReport& intruders() const { return intruders_; }
    std::uint64_t lostEvents() const { return history_.lostEvents; }
    const TraceFormatter& formatter() const { return formatter_; }

Q_SIGNALS:
    void selectionChanged();
    /// The status, the link, the selection, the workload or the activity.
    void stateChanged();
    /// Twice a second while live: figures that change faster cannot be read.
    void ticked();
    void refined();
    void intrudersChanged();

protected:
    void mark(const recording::Marker& marker);
    void markIntruder(const Intruder& intruder, double moment);

    CpuSet selection_;
    History history_;
    IntruderReport intruders_;
    TraceFormatter formatter_;
};

} // namespace coreshield
