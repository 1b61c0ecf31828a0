#pragma once

#include "gui/pages/page.h"
#include "gui/session/lab_runner.h"

class QComboBox;
class QLabel;
class QProgressBar;
class QPushButton;

namespace coreshield {

class Card;
class FigureGrid;
class PlotView;
class StepCard;
class StolenBars;
class TextPane;

/// The guided experiment.
class LabPage : public Page {
    Q_OBJECT

public:
    explicit LabPage(Session& session);

    const LabRunner& runner() const { return runner_; }

Q_SIGNALS:
    void replayWanted();

private:
    void askAndStart();
    Card* makeControls();
    QLayout* makeResults();
    void refresh() override;
    QString statusText() const;
    void showTable();
    void showOwnership();

    LabRunner runner_;
    QLabel* status_;
    QProgressBar* progress_;
    QComboBox* length_;
    QPushButton* start_;
    QPushButton* export_;
    std::array<StepCard*, lab::allSteps.size()> steps_{};
    FigureGrid* table_;
    TextPane* conclusions_;
    PlotView* ownership_;
    StolenBars* stolen_;
};

} // namespace coreshield
