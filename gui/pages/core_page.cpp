#include "gui/pages/core_page.h"

#include "gui/models/offender_model.h"
#include "gui/pages/answer_card.h"
#include "gui/pages/chart_stack.h"
#include "gui/pages/slowdown_banner.h"
#include "gui/session/actions.h"
#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/style/theme.h"
#include "gui/widgets/figures_row.h"
#include "gui/widgets/settings.h"
#include "gui/widgets/table_card.h"

#include <QLabel>
#include <QPushButton>

namespace coreshield {

CorePage::CorePage(Observation& seen, Actions* actions)
    : Page(seen), answer_(new AnswerCard(seen, actions)), figures_(new FiguresRow),
      charts_(makeCharts(seen)), model_(new OffenderModel),
      table_(new TableCard(tr("Who took the time"), "offenders", model_, OffenderModel::Share)),
      when_(theme::label(theme::Text::Secondary, {}, "when")),
      clearRange_(theme::button("clear-range",
                                seen.isLive() ? tr("Back to &now") : tr("Clear the ra&nge"))),
      workload_(theme::button("workload", {},
                              tr("Select a program to measure its ownership and stolen time."))),
      advice_(theme::paragraph(theme::Text::Body, {}, "offender-advice")),
      remedy_(theme::button("offender-remedy", tr("Protect a&gainst it"))) {
    table_->header().addWidget(when_);
    table_->add({advice_, theme::row({clearRange_, {}, remedy_, workload_})});
    theme::showOnlyIfRoomy(figures_);
    table_->showOnlyIfRoomy({OffenderModel::ProcessId, OffenderModel::Count, OffenderModel::Time});
    workload_->setVisible(seen.isLive());

    QWidget* splitter = rememberedSplitter("core-split", charts_, table_, 64);
    QBoxLayout* column = theme::fill(this, theme::column({answer_, figures_, {splitter, 1}}));
    if (isLive()) {
        column->insertWidget(1, new SlowdownBanner(session(), *this));
    }

    connect(charts_, &ChartStack::rangeSettled, this, &CorePage::refreshIfShown);
    connect(clearRange_, &QPushButton::clicked, charts_, &ChartStack::resume);
    connect(&seen, &Observation::selectionChanged, this, [this] { model_->show({}); });
    connect(table_, &TableCard::selectionChanged, this, &CorePage::showWorkloadButton);
    connect(table_, &TableCard::selectionChanged, this, &CorePage::showAdvice);
    connect(remedy_, &QPushButton::clicked, this,
            [actions] { actions->protect(Actions::Ask::IfNeeded); });
    connect(table_, &TableCard::activated, this, [this] {
        // Once there is a workload, the other rows are its culprits.
        if (selectedProgram() != nullptr && session().workload() == 0 && session().held().empty()) {
            workload_->click();
        }
    });
    connect(workload_, &QPushButton::clicked, this, [this] {
        const Offender* picked = selectedProgram();
        session().setWorkload(picked != nullptr ? picked->task.pid : 0,
                              picked != nullptr ? picked->name : QString());
        charts_->resume(); // Its figures begin now.
    });
}

ChartStack* CorePage::makeCharts(Observation& seen) {
    const QString whyEmpty = tr("Not counted here. This takes the helper's eBPF.");
    return new ChartStack(tr("By cause"), {}, seen,
                          {{Lane::HardIrqs, tr("Hard IRQs"), whyEmpty},
                           {Lane::SoftIrqs, tr("Soft IRQs"), whyEmpty, true},
                           {Lane::Switches, tr("Context switches"), whyEmpty}},
                          tr("Hover for peaks, drag over a range, or click a spike to explain it. "
                             "▼ is an intruder."),
                          LossChart());
}

void CorePage::refresh() {
    showAdvice();
    showWorkloadButton();
    clearRange_->setVisible(isLive() ? charts_->isPaused() : charts_->range().has_value());
    if (!charts_->isPaused()) {
        const Totals::Sum& recent = session().recent();
        spanAtPause_ = recent.span;
        shownSpan_.reset();
        figures_->setTimeNote({});
        showSum(recent, recent.span.length() > 0
                            ? tr("last %1").arg(lengthText(recent.span.length()))
                            : tr("measuring…"));
        return;
    }
    const Span span = charts_->range().value_or(isLive() ? spanAtPause_ : charts_->view());
    if (std::exchange(shownSpan_, span) != span) {
        const Totals::Sum sum = seen().historyOf(span).totals.within(span);
        const QString unmarked = isLive() ? tr("paused") : tr("in view");
        figures_->setTimeNote(charts_->range() ? tr("marked") : unmarked);
        showSum(sum, sum.span.length() > 0 ? seen().timeline().rangeText(sum.span) : QString());
        model_->show(sum.total);
    }
}

void CorePage::showSum(const Totals::Sum& sum, const QString& when) {
    const bool isEmpty = sum.total.intervalNs == 0;
    const QString whyEmpty =
        charts_->isPaused() ? tr("Nothing was recorded then. Drag over a range that has lines.")
                            : tr("Waiting for samples…");
    QString whyNoTimes = isEmpty ? whyEmpty : tr("Times were not measured then.");
    if (isLive() && session().whyNoEbpf()) {
        whyNoTimes = session().needsUnlock() ? tr("Click Unlock to see times.")
                                             : tr("Times need the helper, with eBPF.");
    }
    answer_->setSum(sum, charts_->isPaused() ? tr("in the %1").arg(when) : QString(), whyNoTimes);
    figures_->setTotal(sum.total, when, whyNoTimes);
    charts_->setLegendSpan(sum.span);
    when_->setText(when);
    if (!isEmpty) { // Not between two sums, which would drop the selection.
        model_->show(sum.total);
    }
    const QString whyQuiet = isLive()
                                 ? tr("Nothing ran here, and nothing interrupted. To measure a "
                                      "program, put it here under Workloads.")
                                 : tr("Nothing ran here, and nothing interrupted.");
    table_->setPlaceholder(isEmpty ? whyEmpty : whyQuiet);
}

const Offender* CorePage::selectedProgram() const {
    const Offender* offender = model_->rowOrNull(table_->selectedRow());
    const bool isProgram = offender != nullptr && offender->kind <= Offender::Kind::Program;
    return isLive() && isProgram && offender->task.pid != 0 &&
                   offender->task.pid != session().workload()
               ? offender
               : nullptr;
}

void CorePage::showAdvice() {
    const Offender* offender = model_->rowOrNull(table_->selectedRow());
    const auto cause = offender != nullptr ? offender->cause : std::nullopt;
    const bool isProtected = isLive() && !session().held().empty();
    advice_->setText(cause ? qt(cause->advice(isProtected)) : QString());
    advice_->setVisible(cause.has_value());
    remedy_->setVisible(isLive() && !isProtected && cause && cause->remedy() == Remedy::Protect &&
                        session().canProtect());
}

void CorePage::showWorkloadButton() {
    if (!isLive()) {
        return;
    }
    const bool canPick = selectedProgram() != nullptr;
    workload_->setText(canPick || session().workload() == 0 ? tr("Use as &workload")
                                                            : tr("Forget &workload"));
    theme::setAvailable(*workload_, canPick || session().workload() != 0);
}

} // namespace coreshield
