#pragma once

#include "gui/session/bench_runner.h"

#include <QDialog>

class QComboBox;
class QLabel;
class QLineEdit;
class QProgressBar;
class QSpinBox;

namespace coreshield {

class Banner;
class RunsCard;
class TextPane;

/// Takes one or two commands, benchmarks them on the selected CPUs, and shows their runs.
class BenchDialog : public QDialog {
    Q_OBJECT

public:
    BenchDialog(Session& session, QWidget* parent);

    /// Closing it cancels a benchmark that is running.
    void reject() override;

private:
    QLayout* makeForm();
    void startOrCancel();
    void refresh();
    void showResults();
    void exportResults();

    Session& session_;
    BenchRunner runner_;
    QLineEdit* first_;
    QLineEdit* second_;
    QSpinBox* runs_;
    QSpinBox* warmup_;
    QComboBox* mode_;
    QPushButton* start_;
    QPushButton* export_;
    QProgressBar* bar_;
    QLabel* progress_;
    Banner* failure_;
    RunsCard* dots_;
    TextPane* summary_;
};

} // namespace coreshield
