#include "gui/pages/bench_dialog.h"

#include "gui/pages/runs_card.h"
#include "gui/style/format.h"
#include "gui/widgets/banner.h"
#include "gui/widgets/exporting.h"
#include "gui/widgets/text_pane.h"
#include "tools/bench/exports.h"
#include "tools/bench/summary.h"

#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QProgressBar>
#include <QPushButton>
#include <QScreen>
#include <QSpinBox>
#include <ranges>

namespace coreshield {
namespace {

enum Mode { Protected, AgainstUnprotected, OnlyObserving };

QLabel* labelFor(QWidget* control, const QString& text) {
    auto* label = new QLabel(text);
    label->setBuddy(control);
    return label;
}

} // namespace

BenchDialog::BenchDialog(Session& session, QWidget* parent)
    : QDialog(parent), session_(session), runner_(session), first_(new QLineEdit),
      second_(new QLineEdit), runs_(new QSpinBox), warmup_(new QSpinBox), mode_(new QComboBox),
      start_(theme::button("bench-start", {})),
      export_(theme::button("bench-export", tr("&Export…"),
                            tr("Saves the results in hyperfine's formats."))),
      bar_(new QProgressBar), progress_(theme::label(theme::Text::Secondary, {}, "bench-progress")),
      failure_(new Banner("bench-failure", theme::caution)), dots_(new RunsCard),
      summary_(new TextPane("bench-summary", tr("Results"))) {
    setObjectName("benchmark");
    setWindowTitle(tr("Benchmark"));
    theme::identify(bar_, "bench-bar", tr("Progress"));
    bar_->setTextVisible(false);
    bar_->setFixedHeight(6);
    QPushButton* close = theme::button("bench-close", tr("Close"));
    theme::fill(this,
                theme::column({makeForm(),
                               bar_,
                               failure_,
                               {dots_, 5},
                               {new Card(tr("Results"), {{summary_, 1}}), 4},
                               theme::row({progress_, {}, export_, close})}),
                QMargins() + (theme::spacing + 2));
    start_->setDefault(true);
    resize(QSize(fontMetrics().averageCharWidth() * 150, fontMetrics().height() * 47)
               .boundedTo(screen()->availableSize() * 0.95));

    connect(close, &QPushButton::clicked, this, &BenchDialog::reject);
    connect(start_, &QPushButton::clicked, this, &BenchDialog::startOrCancel);
    connect(export_, &QPushButton::clicked, this, &BenchDialog::exportResults);
    connect(first_, &QLineEdit::textChanged, this, &BenchDialog::refresh);
    connect(mode_, &QComboBox::currentIndexChanged, this, &BenchDialog::refresh);
    connect(&session, &Session::stateChanged, this, &BenchDialog::refresh);
    connect(&runner_, &BenchRunner::changed, this, &BenchDialog::showResults);
    mode_->setCurrentIndex(session.obstacle().isEmpty() ? Protected : OnlyObserving);
    showResults();
}

QLayout* BenchDialog::makeForm() {
    theme::identify(first_, "bench-command", tr("Command"));
    theme::identify(second_, "bench-other", tr("A second command"));
    theme::identify(runs_, "bench-runs", tr("Runs"),
                    tr("Automatic is at least ten, and enough for three seconds."));
    theme::identify(warmup_, "bench-warmup", tr("Warm-up runs"),
                    tr("They fill caches, and are not measured."));
    theme::identify(mode_, "bench-mode", tr("Protection"));
    first_->setPlaceholderText(tr("A shell command, such as gzip -c data.tar"));
    second_->setPlaceholderText(tr("Optional: a second command"));
    runs_->setMaximum(bench::Plan::maxRuns);
    runs_->setSpecialValueText(tr("Automatic"));
    warmup_->setMaximum(999);
    mode_->addItems({tr("Protected"), tr("Protected and unprotected"), tr("Not protected")});
    runs_->setMinimumWidth(fontMetrics().horizontalAdvance(runs_->specialValueText()) + 40);
    auto* form = new QGridLayout;
    form->setSpacing(6);
    form->addWidget(labelFor(first_, tr("&Command")), 0, 0);
    form->addWidget(first_, 0, 1);
    form->addWidget(labelFor(second_, tr("Compare &with")), 1, 0);
    form->addWidget(second_, 1, 1);
    form->addWidget(labelFor(runs_, tr("&Runs")), 2, 0);
    form->addLayout(theme::row({runs_,
                                labelFor(warmup_, tr("Warm-&up")),
                                warmup_,
                                labelFor(mode_, tr("C&ore")),
                                mode_,
                                {},
                                start_}),
                    2, 1);
    return form;
}

void BenchDialog::startOrCancel() {
    if (runner_.isRunning()) {
        runner_.cancel();
        return;
    }
    bench::Plan plan{.runs = static_cast<std::uint32_t>(runs_->value()),
                     .warmup = static_cast<std::uint32_t>(warmup_->value()),
                     .onlyObserves = mode_->currentIndex() == OnlyObserving,
                     .againstUnprotected = mode_->currentIndex() == AgainstUnprotected};
    for (const QLineEdit* line : {first_, second_}) {
        if (!line->text().trimmed().isEmpty()) {
            plan.commands.push_back(line->text().trimmed().toLocal8Bit().toStdString());
        }
    }
    runner_.start(plan);
}

void BenchDialog::reject() {
    runner_.cancel();
    QDialog::reject();
}

void BenchDialog::refresh() {
    const bool isRunning = runner_.isRunning();
    const bool isPossible =
        mode_->currentIndex() == OnlyObserving ? session_.isIdle() : session_.canProtect();
    for (QWidget* control :
         std::initializer_list<QWidget*>{first_, second_, runs_, warmup_, mode_}) {
        theme::setAvailable(*control, !isRunning);
    }
    start_->setText(isRunning ? tr("C&ancel")
                              : tr("&Start on %1").arg(cpusText(session_.selection())));
    theme::setAvailable(*start_, isRunning || (isPossible && !first_->text().trimmed().isEmpty()));
    theme::makePrimary(*start_, !isRunning);
    theme::setAvailable(*export_, !isRunning && !runner_.results().isEmpty());
    bar_->setVisible(isRunning);
    bar_->setValue(static_cast<int>(100 * runner_.progress().share()));
    progress_->setText(isRunning ? qt(runner_.progress().text()) : QString());
    const auto& failure = runner_.results().failure;
    const QString obstacle = isPossible || isRunning ? QString() : session_.obstacle();
    failure_->setNotice(failure && obstacle.isEmpty() ? qt(failure->what()) : obstacle);
}

void BenchDialog::showResults() {
    const bench::Results& results = runner_.results();
    QList<TextPane::Paragraph> text;
    QList<TextPane::Paragraph> remarks; // After all the figures.
    for (const std::string& conclusion :
         runner_.isRunning() ? std::vector<std::string>{} : conclusionsOf(results)) {
        text.append({theme::Text::Heading, qt(conclusion)});
    }
    for (const bench::Series& series : results.series) {
        if (series.runs.empty()) {
            continue;
        }
        text.append({theme::Text::Heading, qt(series.name)});
        const auto rows = tableOf(series);
        for (const auto& row : rows | std::views::drop(1)) {
            text.append(
                {theme::Text::Body,
                 tr("%1 (%2): %3 ± %4, from %5 to %6")
                     .arg(qt(row[0]), qt(row[1]), qt(row[2]), qt(row[3]), qt(row[4]), qt(row[5])),
                 true});
        }
        if (!runner_.isRunning()) {
            remarks.append({theme::Text::Body, tr("About %1").arg(qt(series.name))});
            for (const std::string& remark : remarksOn(series)) {
                remarks.append({theme::Text::Secondary, qt(remark), true});
            }
        }
    }
    if (!results.isEmpty()) {
        text.append(
            {theme::Text::Secondary,
             (QStringList(qt(conditionsOf(results))) + qtList(results.caveats)).join(u' ')});
    } else {
        text.append({theme::Text::Secondary,
                     tr("The command runs again and again, as you. A run that lost time to "
                        "something else is marked with its cause, and made again.")});
    }
    summary_->setParagraphs(text + remarks);
    dots_->setResults(results);
    refresh();
}

void BenchDialog::exportResults() {
    const auto as = [this](const bench::Export& format) {
        return
            [this, &format] { return QByteArray::fromStdString(format.textOf(runner_.results())); };
    };
    saveAs(this, "benchmark",
           {{tr("JSON"), "json", as(bench::jsonExport)},
            {tr("CSV"), "csv", as(bench::csvExport)},
            {tr("Markdown"), "md", as(bench::markdownExport)}});
}

} // namespace coreshield
