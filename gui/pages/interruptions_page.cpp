#include "gui/pages/interruptions_page.h"

#include "gui/models/trace_models.h"
#include "gui/pages/explanation_card.h"
#include "gui/pages/histogram_card.h"
#include "gui/pages/spike_card.h"
#include "gui/pages/trace_controls.h"
#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/widgets/table_card.h"
#include "model/miss_text.h"

#include <QLabel>
#include <QPushButton>
#include <QStackedWidget>

namespace coreshield {

InterruptionsPage::InterruptionsPage(Observation& seen, Actions* actions)
    : Page(seen), spikes_(new SpikeCard(seen)), histogram_(new HistogramCard),
      causeModel_(new CauseModel), recordModel_(new InterruptionModel(seen.formatter())),
      missModel_(new MissModel(seen.formatter())), startModel_(new StartModel(seen.formatter())),
      causes_(new TableCard(tr("Causes"), "causes", causeModel_, CauseModel::Total)),
      records_(
          new TableCard(tr("The longest"), "longest", recordModel_, InterruptionModel::Length)),
      misses_(new TableCard(tr("Misses"), "misses", missModel_, MissModel::Length)),
      starts_(new TableCard(tr("Program starts"), "starts", startModel_, StartModel::When)),
      tables_(new QStackedWidget), flaw_(theme::paragraph(theme::Text::Body, {}, "trace-flaw")),
      verdict_(theme::paragraph(theme::Text::Heading, {}, "deadline-verdict")),
      unlistedRecords_(theme::label(theme::Text::Secondary, {}, "unlisted-records")),
      unlistedStarts_(theme::label(theme::Text::Secondary)),
      explanation_(new ExplanationCard(seen, actions)) {
    verdict_->setContentsMargins(2, 0, 0, 0);
    flaw_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    auto* grid = new QGridLayout;
    grid->addWidget(spikes_, 0, 0);
    grid->addWidget(histogram_, 0, 1);
    grid->addWidget(makeTables(), 1, 0);
    grid->addWidget(explanation_, 1, 1);
    grid->setColumnStretch(0, 3);
    grid->setColumnStretch(1, 2);
    grid->setRowStretch(0, 1);
    grid->setRowStretch(1, 1);
    QBoxLayout* layout = theme::fill(this, new QVBoxLayout);
    if (isLive()) {
        layout->addWidget(new TraceControls(session()));
    }
    theme::add(layout, {verdict_, flaw_, {grid, 1}});

    connect(spikes_, &SpikeCard::rangeSettled, this, &InterruptionsPage::refreshIfShown);
    connect(spikes_, &SpikeCard::rangeChanged, this, [this] {
        if (!spikes_->isPaused() || spikes_->range()) {
            forgetChoice();
        }
    });
    connect(spikes_, &SpikeCard::pointedAt, this, &InterruptionsPage::choose);
    connect(&seen, &Observation::selectionChanged, this, &InterruptionsPage::forgetChoice);
    connect(causes_, &TableCard::selectionChanged, this, [this] {
        if (causes_->selectedRow() >= 0) {
            forgetChoice();
        }
        showChoice();
    });
    connect(misses_, &TableCard::selectionChanged, this, [this] {
        if (misses_->selectedRow() >= 0) { // Or it would leave the view, and the table.
            spikes_->pause();
        }
        showChoice();
    });
    connect(records_, &TableCard::selectionChanged, this, [this] {
        if (const int row = records_->selectedRow(); row >= 0) {
            const Interruption record = recordModel_->rowAt(row);
            causes_->clearSelection();
            spikes_->highlight(&record);
            chosen_ = record;
            showChoice();
        }
    });
}

/// Each table has the same row of buttons in place of its heading.
QWidget* InterruptionsPage::makeTables() {
    const std::array tables{std::tuple(causes_, "show-causes", tr("&Causes")),
                            std::tuple(records_, "show-longest", tr("The &longest")),
                            std::tuple(misses_, "show-misses", tr("&Misses")),
                            std::tuple(starts_, "show-starts", tr("Program &starts"))};
    for (const auto& [card, ownName, title] : tables) {
        card->hideTitle();
        int place = 0;
        for (const auto& [other, name, text] : tables) {
            QPushButton* button = theme::button(name, text);
            button->setCheckable(true);
            button->setChecked(other == card);
            card->header().insertWidget(place++, button);
            connect(button, &QPushButton::clicked, this,
                    [this, button, wanted = other, isOwn = other == card, key = name] {
                        button->setChecked(isOwn);
                        tables_->setCurrentWidget(wanted);
                        wanted->findChild<QPushButton*>(QLatin1String(key))->setFocus();
                        shownSpan_.reset();
                        refresh();
                    });
        }
        tables_->addWidget(card);
    }
    records_->header().addWidget(unlistedRecords_);
    starts_->header().addWidget(unlistedStarts_);
    return tables_;
}

void InterruptionsPage::refresh() {
    constexpr double sumsPerView = 120; // A long view moves little at each tick.
    const Span span = spikes_->range().value_or(spikes_->view());
    const bool isDue =
        !shownSpan_ || (spikes_->isPaused() ? span != shownSpan_
                                            : std::abs(span.to - shownSpan_->to) +
                                                      std::abs(span.from - shownSpan_->from) >
                                                  span.length() / sumsPerView);
    if (isDue) {
        shownSpan_ = span;
        showSum(span);
        showStarts(span);
    }
    const QString why = whyEmpty();
    spikes_->setPlaceholder(why);
    causes_->setPlaceholder(why);
    const auto& traced = sum_.total.interruptions;
    records_->setPlaceholder(traced && traced->lengths.count > 0
                                 ? tr("None lasted %1, the threshold for a timeline.")
                                       .arg(durationText(traced->thresholdNs))
                                 : why);
    showChoice();
}

void InterruptionsPage::showSum(Span span) {
    sum_ = seen().historyOf(span).totals.within(span);
    const Interruptions traced = sum_.total.interruptions.value_or(Interruptions{});
    causeModel_->show(traced);
    recordModel_->show(traced.records);
    unlistedRecords_->setText(
        traced.unlisted > 0 ? tr("%1 more not kept").arg(countText(traced.unlisted)) : QString());
    showMisses();
    flaw_->setText(qt(traced.flaw(sum_.deadlines.has_value())
                          .value_or(isLive() ? "" : sum_.total.partlyTraced().value_or(""))));
    flaw_->setVisible(!flaw_->text().isEmpty());
}

/// The first deadline brings its table to the front.
void InterruptionsPage::showMisses() {
    const auto& deadlines = sum_.deadlines;
    missModel_->show(deadlines ? deadlines->misses : std::vector<Miss>{});
    verdict_->setVisible(deadlines.has_value());
    if (!deadlines) {
        misses_->setPlaceholder(isLive() ? tr("Type a deadline above, such as 1 ms.")
                                         : tr("This range was recorded without a deadline."));
        return;
    }
    QStringList sentences{qt(verdictOf(*deadlines))};
    if (deadlines->unlisted > 0) {
        sentences << tr("The table has the longest %1.").arg(countText(deadlines->misses.size()));
    }
    QStringList remarks;
    for (const std::string& remark : remarksOn(*deadlines)) {
        remarks << qt(remark);
    }
    verdict_->setText((sentences + remarks).join(u' '));
    misses_->setPlaceholder(tr("No cycle missed the deadline in this range."));
    if (!std::exchange(hasShownMisses_, true)) {
        tables_->setCurrentWidget(misses_);
    }
}

void InterruptionsPage::showStarts(Span span) {
    if (tables_->currentWidget() != starts_) {
        return;
    }
    const History& history = seen().historyOf(span);
    std::vector<ProgramStart> inside;
    std::ranges::copy_if(
        history.starts, std::back_inserter(inside), [&](const ProgramStart& start) {
            return span.includes({secondsOf(start.monotonicNs), secondsOf(start.monotonicNs)});
        });
    startModel_->show(inside);
    unlistedStarts_->setText(history.unlistedStarts > 0
                                 ? tr("%1 not kept").arg(countText(history.unlistedStarts))
                                 : QString());
    const QString whyNoLog = isLive() ? tr("While tracing, tick \"Log program starts\" above.")
                                      : tr("Program starts were not logged.");
    starts_->setPlaceholder(history.hasStarts ? tr("The log has no start in this range.")
                                              : whyNoLog);
}

QString InterruptionsPage::whyEmpty() const {
    const CpuSample& total = sum_.total;
    if (total.interruptions && total.ownership()) {
        return tr("Nothing interrupted the workload.");
    }
    if (!isLive()) {
        return total.ownership() || !total.time ? tr("This range was recorded without a trace.")
                                                : tr("No workload ran in this range.");
    }
    return session().isTracing() ? tr("An interruption is time taken from a workload, and none has "
                                      "run here. Pick one under Core or Workloads.")
                                 : tr("Nothing was traced in this range.");
}

bool InterruptionsPage::wasProtectedAt(double moment) const {
    const Span then{moment, moment + 0.1};
    const auto traced = seen().historyOf(then).totals.within(then).total.interruptions;
    return traced && traced->isProtected;
}

void InterruptionsPage::showChoice() {
    const CauseTally* cause = causeModel_->rowOrNull(causes_->selectedRow());
    const auto& traced = sum_.total.interruptions;
    const QString when = seen().timeline().rangeText(sum_.span);
    histogram_->setLengths(traced ? traced->lengths : Histogram{}, cause,
                           traced ? (spikes_->range() ? tr("marked: %1").arg(when) : when)
                                  : QString());
    const auto worstMiss = sum_.deadlines && tables_->currentWidget() == misses_
                               ? sum_.deadlines->longest(1)
                               : std::vector<const Miss*>{};
    if (const Miss* miss = missModel_->rowOrNull(misses_->selectedRow());
        !worstMiss.empty() && (miss != nullptr || !chosen_)) {
        const Miss& shown = miss != nullptr ? *miss : *worstMiss[0];
        explanation_->explain(miss != nullptr ? tr("This miss") : tr("The worst miss"), shown,
                              wasProtectedAt(secondsOf(shown.startNs)));
    } else if (chosen_ && chosen_->timeline.empty()) {
        explanation_->setHint(tr("This interruption of %1 has no timeline: it was under the "
                                 "threshold, or not yet over. Drag over it to see its causes.")
                                  .arg(durationText(chosen_->lengthNs)));
    } else if (chosen_) {
        explanation_->explain(tr("This interruption"), *chosen_,
                              wasProtectedAt(secondsOf(chosen_->startNs)));
    } else if (cause != nullptr) {
        explanation_->explain(cause->cause,
                              wasProtectedAt(sum_.span.from) && traced && traced->isProtected);
    } else if (traced && !traced->records.empty()) {
        explanation_->explain(tr("The worst interruption"), traced->records[0],
                              wasProtectedAt(secondsOf(traced->records[0].startNs)));
    } else {
        explanation_->setHint(
            tr("Click a spike, or select a cause, to see who it was and what to do."));
    }
}

void InterruptionsPage::choose(Span column) {
    forgetChoice();
    causes_->clearSelection();
    misses_->clearSelection();
    if (const auto spike = spikes_->spikeIn(column)) {
        const Totals::Sum sum = seen().historyOf(spikes_->view()).totals.within(spike->slice);
        const auto records = sum.total.interruptions.value_or(Interruptions{}).records;
        const Interruption bare{.startNs =
                                    static_cast<std::uint64_t>(spike->slice.to * 1e9) - spike->ns,
                                .lengthNs = spike->ns};
        const Interruption& record =
            !records.empty() && records[0].lengthNs == spike->ns ? records[0] : bare;
        spikes_->highlight(&record);
        chosen_ = record;
    }
    showChoice();
}

void InterruptionsPage::forgetChoice() {
    if (std::exchange(chosen_, std::nullopt)) {
        records_->clearSelection();
        spikes_->highlight(nullptr);
    }
}

void InterruptionsPage::explainSpike(const TimeCard& charts, Span column) {
    spikes_->follow(charts);
    choose(column);
}

void InterruptionsPage::explainMiss(const TimeCard& charts, const Miss& miss) {
    spikes_->follow(charts);
    refresh();
    const auto select = [&] {
        for (int row = 0; row < missModel_->rowCount({}); ++row) {
            if (missModel_->rowAt(row).startNs == miss.startNs) {
                misses_->selectRow(row);
                return true;
            }
        }
        return false;
    };
    tables_->setCurrentWidget(misses_);
    if (!select()) { // The table has only the longest of the view.
        spikes_->pick({secondsOf(miss.startNs), secondsOf(miss.startNs + miss.lengthNs) + 0.1});
        refresh();
        select();
    }
}

void InterruptionsPage::explainCause(const TimeCard& charts, const QString& label) {
    charts.isPaused() ? spikes_->follow(charts) : spikes_->resume();
    forgetChoice();
    misses_->clearSelection();
    refresh();
    const bool hasMisses = missModel_->rowCount({}) > 0;
    tables_->setCurrentWidget(hasMisses ? misses_ : causes_);
    for (int row = 0; !hasMisses && row < causeModel_->rowCount({}); ++row) {
        if (qt(causeModel_->rowAt(row).cause.label()) == label) {
            causes_->selectRow(row);
        }
    }
    showChoice();
}

} // namespace coreshield
