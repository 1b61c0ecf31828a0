#pragma once

#include "gui/widgets/card.h"
#include "model/interruptions.h"

namespace coreshield {

class FigureGrid;
class PlotView;

/// How many interruptions had each length, on log scales, with the percentiles.
class HistogramCard : public Card {
    Q_OBJECT

public:
    HistogramCard();

    /// `cause`, if any, is drawn in front, and the figures are its own. `when` words the range.
    void setLengths(const Histogram& all, const CauseTally* cause, const QString& when);

private:
    void showReadout(std::optional<double> place);

    QLabel* when_;
    FigureGrid* figures_;
    PlotView* plot_;
    QLabel* readout_;
    std::vector<Histogram::Bar> front_;
    QString subject_;
};

} // namespace coreshield
