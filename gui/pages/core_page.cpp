#include "gui/pages/core_page.h"

#include "gui/desktop/settings.h"
#include "gui/models/offender_model.h"
#include "gui/pages/chart_stack.h"
#include "gui/widgets/figures_row.h"
#include "gui/widgets/table_card.h"
#include "gui/widgets/theme.h"
#include "gui/wording.h"

#include <QLabel>
#include <QPushButton>
#include <QSplitter>
#include <QTimer>

namespace coreshield {

CorePage::CorePage(Session& session)
    : Page(session), figures_(new FiguresRow), charts_(new ChartStack(session.timeline())),
      model_(new OffenderModel),
      table_(new TableCard(tr("Who took the time"), "offenders", model_, OffenderModel::Share)),
      when_(theme::label(theme::Text::Secondary)),
      clearRange_(theme::button("clear-range", tr("Back to &now"))),
      workload_(theme::button("workload", {},
                              tr("Select a program to measure its ownership and stolen time."))) {
    when_->setObjectName("when");
    table_->header().addWidget(when_);
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(clearRange_);
    buttons->addStretch();
    buttons->addWidget(workload_);
    table_->body().addLayout(buttons);

    auto* splitter = new QSplitter;
    splitter->setObjectName("core-split");
    splitter->setChildrenCollapsible(false);
    splitter->addWidget(charts_);
    splitter->addWidget(table_);
    splitter->setSizes({6400, 3600});
    Settings::remember(splitter);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(theme::spacing);
    layout->addWidget(figures_);
    layout->addWidget(splitter, 1);

    auto* soon = new QTimer(this); // A drag asks far more often than a sum can be read.
    soon->setSingleShot(true);
    connect(soon, &QTimer::timeout, this, &CorePage::refreshIfShown);
    connect(charts_, &ChartStack::rangeChanged, this,
            [soon] { soon->start(std::chrono::milliseconds(40)); });
    connect(clearRange_, &QPushButton::clicked, charts_, &ChartStack::resume);
    connect(&session, &Session::selectionChanged, this, [this] {
        charts_->resume();
        model_->show({});
    });
    connect(table_, &TableCard::selectionChanged, this, &CorePage::showWorkloadButton);
    connect(table_, &TableCard::activated, this, [this] {
        if (selectedProgram() != nullptr) {
            workload_->click();
        }
    });
    connect(workload_, &QPushButton::clicked, this, [this, &session] {
        const Offender* picked = selectedProgram();
        session.setWorkload(picked != nullptr ? picked->task.pid : 0,
                            picked != nullptr ? picked->name : QString());
        charts_->resume(); // Its figures begin now.
    });
}

void CorePage::refresh() {
    const Totals::Sum& recent = session().recent();
    if (!charts_->isPaused()) {
        spanAtPause_ = recent.span;
    }
    const std::optional<Span> span =
        charts_->isPaused() ? charts_->range().value_or(spanAtPause_) : std::optional<Span>();
    clearRange_->setVisible(span.has_value());
    showWorkloadButton();
    if (!span) {
        figures_->setTense({});
        showSum(recent, recent.span.length() > 0
                            ? tr("last %1").arg(lengthText(recent.span.length()))
                            : tr("measuring…"));
    } else if (span != shownSpan_) {
        const Totals::Sum sum = session().totals().within(*span);
        figures_->setTense(charts_->range() ? tr("marked range") : tr("at the pause"));
        showSum(sum, sum.span.length() > 0
                         ? tr("%1 from %2")
                               .arg(lengthText(sum.span.length()),
                                    session().timeline().momentText(sum.span.from))
                         : QString());
        model_->show(sum.total);
    }
    shownSpan_ = span;
}

void CorePage::showSum(const Totals::Sum& sum, const QString& when) {
    const bool isEmpty = sum.total.intervalNs == 0;
    const QString whyEmpty =
        charts_->isPaused() ? tr("Nothing was recorded then. Drag over a stretch that has lines.")
                            : tr("Waiting for samples…");
    QString whyNoTimes = isEmpty ? whyEmpty : tr("Times were not measured then.");
    if (const auto& why = session().whyNoEbpf()) {
        whyNoTimes = why->isAboutAuthorization() ? tr("Click Unlock to see times.")
                                                 : tr("Times need the helper, with eBPF.");
    }
    figures_->setTotal(sum.total, when, whyNoTimes);
    charts_->setLegendSpan(sum.span);
    when_->setText(when);
    if (!isEmpty) { // Not between two sums, which would drop the selection.
        model_->show(sum.total);
    }
    table_->setPlaceholder(isEmpty ? whyEmpty
                                   : tr("Nothing ran here, and nothing interrupted. To measure a "
                                        "program, put it here under Workloads."));
}

const Offender* CorePage::selectedProgram() const {
    const int row = table_->selectedRow();
    const Offender* offender = row >= 0 ? &model_->rowAt(row) : nullptr;
    const bool isProgram = offender != nullptr && offender->kind <= Offender::Kind::Program;
    return isProgram && offender->task.pid != 0 && offender->task.pid != session().workload()
               ? offender
               : nullptr;
}

void CorePage::showWorkloadButton() {
    const bool canPick = selectedProgram() != nullptr;
    workload_->setText(canPick || session().workload() == 0 ? tr("Use as &workload")
                                                            : tr("Forget &workload"));
    theme::setAvailable(*workload_, canPick || session().workload() != 0);
}

} // namespace coreshield
