#include "gui/pages/hypervisor_page.h"

#include "gui/models/vm_models.h"
#include "gui/pages/chart_stack.h"
#include "gui/pages/vms_card.h"
#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/style/theme.h"
#include "system/hypervisor.h"

#include <QHideEvent>
#include <QLabel>
#include <QPushButton>

namespace coreshield {

HypervisorPage::HypervisorPage(Observation& seen, Actions* actions)
    : Page(seen), charts_(makeCharts(seen)), model_(new ExitModel),
      table_(new TableCard(tr("Exits by reason"), "trips", model_, ExitModel::Count)),
      when_(theme::label(theme::Text::Secondary)) {
    table_->header().addWidget(when_);
    QBoxLayout* side = theme::column({{table_, 5}});
    QBoxLayout* layout = theme::fill(this, new QVBoxLayout);
    if (actions != nullptr) {
        QLabel* platform = theme::paragraph(theme::Text::Body, platformText(), "platform");
        platform->setContentsMargins(2, 0, 0, 0);
        layout->addWidget(platform);

        exitsState_ = theme::paragraph(theme::Text::Secondary, {}, "exits-state");
        countExits_ = theme::button("count-exits", {});
        table_->body().addLayout(theme::row({{exitsState_, 1}, countExits_}));
        connect(countExits_, &QPushButton::clicked, this,
                [this] { session().setCountingExits(!session().wantsExits()); });

        vms_ = new VmsCard(session(), *actions, new VmModel);
        side->addWidget(vms_, 2);
    }
    layout->addLayout(theme::row({{charts_, 6}, {side, 5}}), 1);

    connect(charts_, &ChartStack::rangeSettled, this, &HypervisorPage::refreshIfShown);
    connect(&seen, &Observation::selectionChanged, this, [this] { model_->show({}); });
}

bool HypervisorPage::hasFiguresIn(const Timeline& timeline) {
    return timeline.means(Lane::Hypervisor, timeline.span()).value({}) > 0 ||
           !timeline.means(Lane::Steal, timeline.span()).isEmpty() ||
           !timeline.means(Lane::Exits, timeline.span()).isEmpty();
}

ChartStack* HypervisorPage::makeCharts(Observation& seen) {
    return new ChartStack(
        tr("Over time"), "hypervisor-", seen,
        {{Lane::Hypervisor, tr("Hypervisor events"), tr("Nothing was recorded then.")},
         {Lane::Steal, tr("Steal time"), tr("Steal time is not reported, or there has been none.")},
         {Lane::Exits, tr("VM exits"), tr("Exits were not being counted.")}},
        tr("Hover for peaks, or drag over a range to sum it up."));
}

QString HypervisorPage::platformText() const {
    const auto platform =
        attempt([this] { return Platform::identify(SystemFiles(session().root())); });
    if (!platform.ok() || platform.value().hypervisor == Hypervisor::None) {
        return tr("This machine shows no hypervisor above it.");
    }
    return tr("This machine runs under %1. Protection holds the virtual CPU only. The Doctor tells "
              "the hypervisor's floor from what you can fix.")
        .arg(qt(platform.value().name()));
}

QString HypervisorPage::exitsText() const {
    if (const auto& why = session().whyNoExits()) {
        return qt(why->what());
    }
    if (!session().canHaveEbpf()) {
        return tr("Counting exits needs the helper, with eBPF.");
    }
    if (session().isCountingExits()) {
        return tr("Counting exits, until you leave this page.");
    }
    return session().wantsExits()
               ? tr("Starting. You may be asked for a password.")
               : tr("Starting and stopping each interrupt every CPU a few times.");
}

void HypervisorPage::refresh() {
    if (vms_ != nullptr) {
        vms_->refresh();
        exitsState_->setText(exitsText());
        countExits_->setText(session().wantsExits() ? tr("Stop &counting") : tr("&Count VM exits"));
        theme::setAvailable(*countExits_, session().wantsExits() || session().canHaveEbpf());
    }
    const bool isPaused = charts_->isPaused();
    const Span span = charts_->range().value_or(charts_->view());
    if (std::exchange(shownSpan_, isPaused ? std::optional(span) : std::nullopt) == span &&
        isPaused) {
        return;
    }
    const Totals::Sum sum =
        isPaused ? seen().historyOf(span).totals.within(span) : session().recent();
    if (sum.span.length() <= 0) {
        when_->clear();
    } else {
        when_->setText(isPaused ? seen().timeline().rangeText(sum.span)
                                : tr("last %1").arg(lengthText(sum.span.length())));
    }
    charts_->setLegendSpan(sum.span);
    // Not between two sums, which would drop the selection.
    if (isPaused || sum.total.intervalNs > 0) {
        model_->show(sum.total);
    }
    table_->setPlaceholder(sum.total.exitsIntervalNs
                               ? tr("No VM exits here, and no hypervisor events.")
                               : tr("No hypervisor events here."));
}

void HypervisorPage::hideEvent(QHideEvent* event) {
    if (isLive() && session().wantsExits() && !event->spontaneous()) {
        session().setCountingExits(false);
    }
}

} // namespace coreshield
