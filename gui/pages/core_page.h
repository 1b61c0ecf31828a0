#pragma once

#include "gui/pages/page.h"

class QLabel;
class QPushButton;

namespace coreshield {

class Actions;
class AnswerCard;
class ChartStack;
class FiguresRow;
class OffenderModel;
class TableCard;
struct Offender;

/// Who takes time from the selected CPUs: now, or in a range of the past.
class CorePage : public Page {
    Q_OBJECT

public:
    /// A recording has no `actions`.
    CorePage(Observation& seen, Actions* actions);

    AnswerCard& answer() const { return *answer_; }
    ChartStack& charts() const { return *charts_; }

private:
    static ChartStack* makeCharts(Observation& seen);
    void refresh() override;
    void showSum(const Totals::Sum& sum, const QString& when);
    const Offender* selectedProgram() const;
    void showWorkloadButton();
    void showAdvice();

    AnswerCard* answer_;
    FiguresRow* figures_;
    ChartStack* charts_;
    OffenderModel* model_;
    TableCard* table_;
    QLabel* when_;
    QPushButton* clearRange_;
    QPushButton* workload_;
    QLabel* advice_;
    QPushButton* remedy_;
    Span spanAtPause_;
};

} // namespace coreshield
