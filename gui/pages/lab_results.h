#pragma once

#include "tools/lab/findings.h"

#include <QWidget>

namespace coreshield {

class FigureGrid;
class PlotView;
class StepCard;
class StolenBars;
class TextPane;

/// The lab's three steps side by side, live or from a recording.
class LabResults : public QWidget {
    Q_OBJECT

public:
    enum class Stage { Ready, Running, Complete };

    LabResults();

    void setFindings(const lab::Findings& findings, Stage stage);

private:
    QLayout* makeResults();
    void showTable(const lab::Findings& findings, Stage stage);
    void showOwnership(const lab::Findings& findings, Stage stage);

    std::array<StepCard*, lab::allSteps.size()> steps_{};
    FigureGrid* table_;
    TextPane* conclusions_;
    PlotView* ownership_;
    StolenBars* stolen_;
};

} // namespace coreshield
