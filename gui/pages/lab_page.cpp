#include "gui/pages/lab_page.h"

#include "client/affected_programs.h"
#include "gui/pages/lab_parts.h"
#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/widgets/confirmation.h"
#include "gui/widgets/exporting.h"
#include "gui/widgets/figure_grid.h"
#include "gui/widgets/plot_view.h"
#include "gui/widgets/settings.h"
#include "gui/widgets/text_pane.h"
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
      table_(new FigureGrid("findings")),
      conclusions_(new TextPane("conclusions", tr("Conclusions"))),
      ownership_(new PlotView(PlotView::MarkStrip | PlotView::TimeLabels)),
      stolen_(new StolenBars) {
    auto* steps = new QHBoxLayout;
    for (const lab::Step step : lab::allSteps) {
        steps->addWidget(steps_.at(static_cast<std::size_t>(step)) = new StepCard(step), 1);
    }
    theme::fill(this, theme::column({makeControls(), steps, {makeResults(), 1}}));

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
    progress_->setAccessibleName(tr("Progress of the lab"));
    progress_->setRange(0, 1000);
    progress_->setFixedHeight(6);
    start_->setMinimumWidth(fontMetrics().averageCharWidth() * 18);

    QPushButton* replay =
        theme::button("replay-lab", tr("A recorded r&un"),
                      tr("Opens a recording of the lab, which needs no helper and no password."));
    connect(replay, &QPushButton::clicked, this, &LabPage::replayWanted);
    return new Card({}, {theme::row({{status_, 1}, replay, length_, export_, start_}), progress_});
}

QLayout* LabPage::makeResults() {
    auto* tableCard = new Card(tr("Side by side"), {{table_, 5}});
    tableCard->body().setSpacing(4);
    tableCard->body().addSpacing(4);
    tableCard->body().addWidget(conclusions_, 2);

    auto* ownershipCard = new Card(tr("The spinner's ownership over time"), {{ownership_, 1}});
    ownership_->setAccessibleName(ownershipCard->accessibleName());
    auto* stolenCard = new Card(tr("Stolen time, measured and estimated"), {{stolen_, 1}});
    stolen_->setAccessibleName(stolenCard->accessibleName());

    QBoxLayout* charts = theme::column({{ownershipCard, 1}, {stolenCard, 1}});
    return theme::row({{tableCard, 1}, {charts, 1}});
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
    for (StepCard* step : steps_) {
        step->setFindings(findings, running);
    }
    stolen_->setFindings(findings);
    showTable();
    showOwnership();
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

void LabPage::showTable() {
    const lab::Findings& findings = runner_.progress().findings;
    QList<QStringList> rows{{QString()}};
    for (const lab::Step step : lab::allSteps) {
        rows[0] << qt(titleOf(step));
    }
    for (const lab::Line& line : tableOf(findings)) {
        rows << QStringList{qt(line.label)} + qtList(line.cells);
    }
    table_->setRows(rows);

    QList<TextPane::Paragraph> text;
    for (const std::string& paragraph :
         runner_.isComplete() ? conclusionsOf(findings) : std::vector<std::string>{}) {
        text.append({theme::Text::Body, qt(paragraph)});
    }
    if (text.isEmpty()) {
        text.append(
            {theme::Text::Secondary,
             tr("Ownership is the share of its core that the spinner gets. Stolen time is the "
                "rest. The estimates take 3 µs for an interrupt and 5 µs for a switch.")});
    }
    conclusions_->setParagraphs(text);
}

void LabPage::showOwnership() {
    const lab::Findings& findings = runner_.progress().findings;
    const double stride = std::max(findings.secondsPerStep, 1.0);
    Plot plot{.span = {0, stride * lab::allSteps.size()},
              .up = {{0, tr("%1%").arg(0)}, {0.5, tr("%1%").arg(50)}, {1, tr("%1%").arg(100)}},
              .placeholder = runner_.isRunning() ? tr("Waiting for the first sample…")
                                                 : tr("The line is drawn as the lab runs.")};
    for (const lab::StepFindings& step : findings.steps) {
        const double start = stride * static_cast<int>(step.step);
        QList<QPointF> points;
        for (const lab::Moment& moment : step.moments) {
            points.append({start + std::min(moment.seconds, stride), moment.ownership});
        }
        plot.lines.append({theme::workload, points});
        plot.marks.push_back(
            {step.step == lab::Step::Shielded ? Mark::Kind::Protected : Mark::Kind::Named, start,
             qt(titleOf(step.step))});
    }
    for (std::size_t step = 0; step <= lab::allSteps.size() && !plot.lines.isEmpty(); ++step) {
        const double seconds = stride * static_cast<double>(step);
        plot.across.append({seconds, lengthText(seconds)});
    }
    ownership_->setPlot(plot);
}

} // namespace coreshield
