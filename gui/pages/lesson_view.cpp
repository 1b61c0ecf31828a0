#include "gui/pages/lesson_view.h"

#include "base/fields.h"
#include "gui/models/shipped.h"
#include "gui/style/format.h"
#include "gui/widgets/card.h"
#include "gui/widgets/figure_grid.h"
#include "gui/widgets/text_pane.h"
#include "recording/digest.h"
#include "tools/lessons/run.h"

#include <QButtonGroup>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>
#include <QRadioButton>

namespace coreshield {

LessonView::LessonView(Session& session)
    : session_(session), situation_(theme::paragraph(theme::Text::Body)),
      question_(theme::paragraph(theme::Text::Heading)), choices_(new QButtonGroup(this)),
      run_(theme::button("run-lesson", {})),
      play_(theme::button("play-lesson", tr("Use the r&ecorded run"),
                          tr("It needs no helper and no password."))),
      open_(theme::button("open-lesson", tr("&Open its recording"))), progress_(new QProgressBar),
      measured_(theme::paragraph(theme::Text::Body, {}, "lesson-measured")),
      causes_(new FigureGrid("lesson-causes")),
      explanation_(new TextPane("lesson-explanation", tr("Explanation"))) {
    progress_->setAccessibleName(tr("Progress of the lesson"));
    progress_->setFixedHeight(6);
    auto* run =
        new Card(tr("2. Run"), {theme::row({run_, play_, {}}), progress_, measured_, causes_, {}});
    auto* why = new Card(tr("3. Explanation"), {{explanation_, 1}});
    why->addToHeader({open_});
    theme::fill(this, theme::column({makePrediction(), {theme::row({{run, 1}, {why, 1}}), 1}}));

    connect(run_, &QPushButton::clicked, this, [this] {
        if (isRunning()) {
            thread_.request_stop();
        } else {
            start();
        }
    });
    connect(play_, &QPushButton::clicked, this, [this] {
        showOutcome(attempt([this] { return recording::Digest(recordingFile()).total; }),
                    tr("Recorded in an emulated machine, where interrupts take far longer than on "
                       "hardware."));
    });
    connect(open_, &QPushButton::clicked, this, [this] { Q_EMIT replayWanted(recordingFile()); });
    connect(choices_, &QButtonGroup::idToggled, this, &LessonView::forgetOutcome);
    connect(&session, &Session::stateChanged, this, &LessonView::refresh);
    setLesson(lesson_);
}

Card* LessonView::makePrediction() {
    auto* card = new Card(tr("1. Predict"), {situation_, question_});
    card->body().setSpacing(4);
    for (int index = 0; index < std::ssize(lessons::Script{}.choices); ++index) {
        auto* choice = new QRadioButton;
        choice->setObjectName(QStringLiteral("choice-%1").arg(index));
        choices_->addButton(choice, index);
        card->add({choice});
    }
    return card;
}

Path LessonView::recordingFile() const {
    return shippedRecording(std::string(nameOf(lesson_)));
}

void LessonView::setLesson(lessons::Lesson lesson) {
    lesson_ = lesson;
    const lessons::Script script = scriptOf(lesson);
    situation_->setText(qt(script.situation));
    question_->setText(qt(script.question));
    choices_->setExclusive(false);
    for (int index = 0; const std::string& choice : script.choices) {
        choices_->button(index)->setText(qt(choice));
        choices_->button(index++)->setChecked(false);
    }
    choices_->setExclusive(true);
    forgetOutcome();
}

void LessonView::forgetOutcome() {
    measured_->clear();
    causes_->hide();
    explanation_->setParagraphs(
        {{theme::Text::Secondary,
          tr("Choose an answer above, and then run the experiment. It takes a few "
             "seconds, protects nothing, and leaves nothing behind.")}});
    refresh();
}

void LessonView::start() {
    const Cpu cpu = session_.selection().list().back();
    progress_->setValue(0);
    session_.setActivity(Session::Activity::Lesson);
    forgetOutcome();
    thread_ = std::jthread([this, cpu, lesson = lesson_](const std::stop_token& stop) {
        const auto relay = [this](const auto& step) {
            QMetaObject::invokeMethod(this, step, Qt::QueuedConnection);
        };
        const auto onProgress = [&](double share) {
            if (stop.stop_requested()) {
                throw errorOf(ErrorKind::Cancelled,
                              tr("The lesson was cancelled. Nothing is left running."));
            }
            relay([this, share] { progress_->setValue(qRound(100 * share)); });
        };
        const lessons::Run run{lesson, cpu, [](const auto& request) { request(); }, onProgress};
        relay([this, cpu, total = attempt([&] { return run.perform(); })] {
            session_.setActivity(Session::Activity::None);
            showOutcome(total, tr("Measured just now, on %1.").arg(cpusText({cpu})));
        });
    });
}

void LessonView::showOutcome(const Result<Sample>& total, const QString& origin) {
    if (!total.ok()) {
        measured_->setText(qt(total.message()));
        return;
    }
    const auto outcome = lessons::Outcome::of(lesson_, total.value());
    const lessons::Script script = scriptOf(lesson_);
    measured_->setText(qt(outcome.sentence));
    QList<QStringList> rows;
    for (const auto& row : outcome.causes) {
        rows << qtList(row);
        rows.last()[0] = fontMetrics().elidedText(rows.last()[0], Qt::ElideRight,
                                                  56 * fontMetrics().averageCharWidth());
    }
    causes_->setRows(rows);
    causes_->show();
    const QString right = qt(script.choices.at(script.rightChoice));
    const bool wasRight = std::cmp_equal(choices_->checkedId(), script.rightChoice);
    const QString verdict =
        wasRight ? tr("You were right: “%1.”") : tr("Not quite. The answer is “%1.”");
    explanation_->setParagraphs(
        {{theme::Text::Heading,
          (outcome.isAsTaught ? verdict
                              : tr("This run does not show it, but the usual answer is “%1.”"))
              .arg(right)},
         {theme::Text::Body, qt(script.explanation)},
         {theme::Text::Body, qt(script.remedy)},
         {theme::Text::Secondary, origin}});
}

void LessonView::refresh() {
    const bool hasPredicted = choices_->checkedId() >= 0;
    run_->setText(isRunning()
                      ? tr("&Cancel")
                      : tr("&Run it on %1").arg(cpusText({session_.selection().list().back()})));
    theme::setAvailable(*run_, isRunning() ||
                                   (hasPredicted && session_.isIdle() && session_.canHaveEbpf()));
    theme::setAvailable(*play_, hasPredicted && !isRunning());
    theme::makePrimary(*run_, !isRunning() && session_.canHaveEbpf());
    theme::makePrimary(*play_, !session_.canHaveEbpf());
    progress_->setVisible(isRunning());
    for (QAbstractButton* choice : choices_->buttons()) {
        choice->setEnabled(!isRunning());
    }
}

} // namespace coreshield
