#pragma once

#include "gui/pages/page.h"

class QLabel;
class QPushButton;

namespace coreshield {

class ChartStack;
class FiguresRow;
class OffenderModel;
class TableCard;
struct Offender;

/// Who takes time from the selected CPUs: now, or in a range of the past.
class CorePage : public Page {
    Q_OBJECT

public:
    explicit CorePage(Observation& seen);

    ChartStack& charts() const { return *charts_; }

private:
    static ChartStack* makeCharts(Observation& seen);
    void refresh() override;
    void showSum(const Totals::Sum& sum, const QString& when);
    const Offender* selectedProgram() const;
    void showWorkloadButton();

    FiguresRow* figures_;
    ChartStack* charts_;
    OffenderModel* model_;
    TableCard* table_;
    QLabel* when_;
    QPushButton* clearRange_;
    QPushButton* workload_;
    Span spanAtPause_;
};

} // namespace coreshield
