#include "gui/pages/lab_page.h"

#include "client/affected_programs.h"
#include "gui/models/shipped.h"
#include "gui/pages/lab_results.h"
#include "gui/pages/lesson_view.h"
#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/style/theme.h"
#include "gui/widgets/card.h"
#include "gui/widgets/confirmation.h"
#include "gui/widgets/exporting.h"
#include "gui/widgets/settings.h"
#include "tools/lab/lesson.h"
#include "tools/lab/page.h"

#include <QApplication>
#include <QComboBox>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>

namespace coreshield {

LabPage::LabPage(Session& session)
    : Page(session), runner_(session),
      status_(theme::paragraph(theme::Text::Body, {}, "lab-status")), progress_(new QProgressBar),
      length_(new QComboBox), start_(theme::button("start-lab", {})),
      export_(theme::button("export-lab", tr("&Export…"),
                            tr("Saves the table and the charts as one HTML page."))),
      results_(new LabResults), topic_(new QComboBox) {
    auto* lab = new QWidget;
    theme::fill(lab, theme::column({makeControls(), {results_, 1}}));
    auto* lesson = new LessonView(session);
    lesson->hide(); // In a stack, the view that is hidden would claim room too.
    theme::identify(topic_, "topic", tr("Topic"));
    topic_->addItem(tr("The lab: what protection is worth"));
    for (const lessons::Lesson each : lessons::all) {
        topic_->addItem(tr("Lesson: %1").arg(qt(scriptOf(each).title)));
    }
    theme::fill(this, theme::column({theme::row({topic_, {}}), {lab, 1}, {lesson, 1}}));

    connect(topic_, &QComboBox::currentIndexChanged, this, [=](int index) {
        if (index > 0) {
            lesson->setLesson(lessons::all.at(static_cast<std::size_t>(index - 1)));
        }
        lab->setVisible(index == 0);
        lesson->setVisible(index > 0);
    });
    connect(lesson, &LessonView::replayWanted, this, &LabPage::replayWanted);

    connect(&runner_, &LabRunner::changed, this, &LabPage::refreshIfShown);
    connect(start_, &QPushButton::clicked, this,
            [this] { runner_.isRunning() ? runner_.cancel() : askAndStart(); });
    connect(export_, &QPushButton::clicked, this, [this] {
        saveAs(
            this, "core-shield-lab",
            {{tr("Web page"), "html",
              [this] { return QByteArray::fromStdString(pageOf(runner_.progress().findings)); }}},
            Access{});
    });
}

/// Whoever is pinned to the core is likely to be the work that it must not disturb.
void LabPage::askAndStart() {
    const CpuSet cpus = session().machine().protectable({runner_.cpu()}, session().status().cpus);
    const auto start = [this, cpu = runner_.cpu()] {
        if (cpu == runner_.cpu()) {
            runner_.start(std::chrono::seconds(length_->currentData().toInt()));
        }
    };
    session().link().compute<AffectedPrograms>(
        [=, this](const Result<AffectedPrograms>& found) {
            QStringList names;
            for (const PinnedTask& each : found.valueOr({}).pinned) {
                names << qt(each.label());
            }
            if (names.isEmpty()) {
                start();
            } else if (QApplication::activeModalWidget() == nullptr) {
                Confirmation{tr("Start the lab"),
                             tr("Pinned to %1 now: %2. The lab will crowd the core, and then move "
                                "everything off it for a while. Start all the same?")
                                 .arg(cpusText(cpus), listText(names, 5)),
                             tr("&Start")}
                    .ask(this, start);
            }
        },
        [cpus] { return AffectedPrograms::find(cpus); });
}

Card* LabPage::makeControls() {
    for (const std::chrono::seconds step : {lab::usualStep / 2, lab::usualStep, lab::longestStep}) {
        length_->addItem(tr("%1 a step").arg(lengthText(static_cast<double>(step.count()))),
                         static_cast<int>(step.count()));
    }
    length_->setCurrentIndex(1);
    theme::identify(length_, "step-length", tr("Length of each step"));
    Settings::remember(length_);
    theme::identify(progress_, "lab-progress", tr("Progress of the lab"));
    progress_->setRange(0, 1000);
    progress_->setFixedHeight(6);
    start_->setMinimumWidth(fontMetrics().averageCharWidth() * 18);

    QPushButton* replay =
        theme::button("replay-lab", tr("A recorded r&un"),
                      tr("Opens a recording of the lab, which needs no helper and no password."));
    connect(replay, &QPushButton::clicked, this,
            [this] { Q_EMIT replayWanted(shippedRecording("lab")); });
    return new Card({}, {theme::row({{status_, 1}, replay, length_, export_, start_}), progress_});
}

void LabPage::refresh() {
    const bool running = runner_.isRunning();
    const lab::Findings& findings = runner_.progress().findings;
    const bool canStart = session().canProtect() && session().held().empty();
    status_->setText(statusText());
    progress_->setValue(qRound(runner_.progress().share() * progress_->maximum()));
    length_->setEnabled(!running);
    start_->setText(running ? tr("&Cancel") : tr("&Start the lab"));
    theme::setAvailable(*start_, running ? !runner_.isCancelling() : canStart);
    theme::makePrimary(*start_, !running);
    export_->setEnabled(runner_.isComplete());
    topic_->setEnabled(!running && session().activity() != Session::Activity::Lesson);
    const auto unlessRunning =
        runner_.isComplete() ? LabResults::Stage::Complete : LabResults::Stage::Ready;
    results_->setFindings(findings, running ? LabResults::Stage::Running : unlessRunning);
}

QString LabPage::statusText() const {
    using Stage = lab::Progress::Stage;
    const lab::Progress& progress = runner_.progress();
    const auto& steps = progress.findings.steps;
    if (runner_.isRunning()) {
        if (runner_.isCancelling() || progress.stage == Stage::CleaningUp) {
            return tr("Stopping the loads, and releasing the core…");
        }
        if (steps.empty()) {
            return progress.stage == Stage::Authorizing
                       ? tr("Checking that the core can be protected. You may be asked for a "
                            "password.")
                       : tr("Starting the spinner…");
        }
        return tr("Step %1 of 3: %2. The Core page shows it live.")
            .arg(steps.size())
            .arg(qt(titleOf(steps.back().step)));
    }
    const auto& failure = runner_.failure();
    if (failure && failure->kind() == ErrorKind::TryAgain && !session().held().empty()) {
        return qt(failure->what());
    }
    if (!session().held().empty()) {
        return tr("The lab begins on an open core. Release this one, or select another.");
    }
    if (!session().obstacle().isEmpty()) {
        return tr("The lab cannot run. %1").arg(session().obstacle());
    }
    if (failure) {
        return tr("%1 Nothing is left running or protected.").arg(qt(failure->what()));
    }
    return runner_.isComplete() ? tr("Done, on %1. Nothing is left running or protected.")
                                      .arg(cpusText({progress.findings.cpu}))
                                : tr("See what protection is worth, with real loads on %1. The "
                                     "machine is busy meanwhile, and nothing is left behind.")
                                      .arg(cpusText({runner_.cpu()}));
}

} // namespace coreshield
