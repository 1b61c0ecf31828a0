#pragma once

#include "model/sample.h"

#include <QWidget>

class QBoxLayout;
class QLabel;

namespace coreshield {

class TimeBar;

/// Ownership, stolen time, the worst interruption, and where the time went.
class FiguresRow : public QWidget {
    Q_OBJECT

public:
    FiguresRow();

    /// `span` words the time that `total` covers. `whyNoTimes` is shown if it has no times.
    void setTotal(const CpuSample& total, const QString& span, const QString& whyNoTimes);
    /// Marks the large figures as past ones. Empty if they are current.
    void setTimeNote(const QString& words);

private:
    struct Figure {
        QLabel* value = nullptr;
        QLabel* caption = nullptr;
        QLabel* timeNote = nullptr;
    };

    static Figure addFigure(QBoxLayout& row, const char* name, const QString& title,
                            const QString& explanation);

    void showWorst(const Interruptions& interruptions);

    Figure ownership_;
    Figure stolen_;
    Figure worst_;
    QLabel* span_;
    TimeBar* bar_;
};

} // namespace coreshield
