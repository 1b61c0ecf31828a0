#pragma once

#include "gui/session/session.h"
#include "tools/lessons/script.h"

#include <QWidget>

class QButtonGroup;
class QLabel;
class QProgressBar;
class QPushButton;

namespace coreshield {

class Card;
class FigureGrid;
class TextPane;

/// One short lesson: a prediction, a run, and the explanation. Destroying it cancels the run.
class LessonView : public QWidget {
    Q_OBJECT

public:
    explicit LessonView(Session& session);

    void setLesson(lessons::Lesson lesson);

Q_SIGNALS:
    void replayWanted(const coreshield::Path& file);

private:
    Card* makePrediction();
    bool isRunning() const { return session_.activity() == Session::Activity::Lesson; }
    Path recordingFile() const;
    void start();
    void forgetOutcome();
    void showOutcome(const Result<Sample>& total, const QString& origin);
    void refresh();

    Session& session_;
    lessons::Lesson lesson_ = lessons::Lesson::InterruptStorm;
    QLabel* situation_;
    QLabel* question_;
    QButtonGroup* choices_;
    QPushButton* run_;
    QPushButton* play_;
    QPushButton* open_;
    QProgressBar* progress_;
    QLabel* measured_;
    FigureGrid* causes_;
    TextPane* explanation_;
    std::jthread thread_;
};

} // namespace coreshield
