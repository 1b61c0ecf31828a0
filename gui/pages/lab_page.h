#pragma once

#include "gui/pages/page.h"
#include "gui/session/lab_runner.h"

class QComboBox;
class QLabel;
class QProgressBar;
class QPushButton;

namespace coreshield {

class Card;
class LabResults;

/// The guided experiment, and the short lessons.
class LabPage : public Page {
    Q_OBJECT

public:
    explicit LabPage(Session& session);

    const LabRunner& runner() const { return runner_; }

Q_SIGNALS:
    void replayWanted(const coreshield::Path& file);

private:
    void askAndStart();
    Card* makeControls();
    void refresh() override;
    QString statusText() const;

    LabRunner runner_;
    QLabel* status_;
    QProgressBar* progress_;
    QComboBox* length_;
    QPushButton* start_;
    QPushButton* export_;
    LabResults* results_;
    QComboBox* topic_;
};

} // namespace coreshield
