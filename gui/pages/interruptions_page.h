#pragma once

#include "gui/pages/page.h"

class QLabel;
class QStackedWidget;

namespace coreshield {

class Actions;
class CauseModel;
class ExplanationCard;
class HistogramCard;
class InterruptionModel;
class MissModel;
class SpikeCard;
class StartModel;
class TableCard;
class TimeCard;

/// What interrupted the workload or made it late, for how long, and what to do: in view, or in a
/// marked range.
class InterruptionsPage : public Page {
    Q_OBJECT

public:
    /// A recording has no `actions`.
    InterruptionsPage(Observation& seen, Actions* actions);

    /// Takes over the view of `charts`, and explains the worst interruption in `column`.
    void explainSpike(const TimeCard& charts, Span column);
    void explainMiss(const TimeCard& charts, const Miss& miss);
    /// The worst miss if there is one, or else the cause that has this label.
    void explainCause(const TimeCard& charts, const QString& label);

private:
    QWidget* makeTables();
    void refresh() override;
    void showSum(Span span);
    void showStarts(Span span);
    void showMisses();
    void showChoice();
    void choose(Span column);
    void forgetChoice();
    QString whyEmpty() const;
    bool wasProtectedAt(double moment) const;

    SpikeCard* spikes_;
    HistogramCard* histogram_;
    CauseModel* causeModel_;
    InterruptionModel* recordModel_;
    MissModel* missModel_;
    StartModel* startModel_;
    TableCard* causes_;
    TableCard* records_;
    TableCard* misses_;
    TableCard* starts_;
    QStackedWidget* tables_;
    QLabel* flaw_;
    QLabel* verdict_;
    QLabel* unlistedRecords_;
    QLabel* unlistedStarts_;
    ExplanationCard* explanation_;
    Totals::Sum sum_;
    std::optional<Interruption> chosen_; // Without a timeline, if none was kept.
    bool hasShownMisses_ = false;
};

} // namespace coreshield
