#include "gui/pages/spike_card.h"

#include "gui/style/format.h"
#include "gui/style/theme.h"
#include "gui/widgets/color_key.h"

namespace coreshield {
namespace {

/// The plot's log scale begins at 1.
double microsecondsOf(std::uint64_t ns) {
    return static_cast<double>(ns) / 1e3;
}

} // namespace

SpikeCard::SpikeCard(Observation& seen)
    : TimeCard(tr("Worst interruption over time"), "spike-", seen),
      plot_(new PlotView(PlotView::MarkStrip | PlotView::TimeLabels | PlotView::WideLabels)) {
    theme::identify(plot_, "spikes", accessibleName());
    auto* key = new ColorKey({{theme::colorOf(CauseKind::Task), tr("Task or kernel thread")},
                              {theme::colorOf(CauseKind::HardIrq), tr("Hard IRQ")},
                              {theme::colorOf(CauseKind::SoftIrq), tr("Soft IRQ")},
                              {theme::colorOf(CauseKind::Nmi), tr("NMI")},
                              {theme::colorOf(CauseKind::Other), tr("Other, or no timeline")}});
    body().addWidget(key);
    body().addSpacing(4);
    addView(plot_);
    addFooter();
}

void SpikeCard::setPlaceholder(const QString& text) {
    if (std::exchange(placeholder_, text) != text) {
        draw();
    }
}

std::optional<Totals::Spike> SpikeCard::spikeIn(Span column) const {
    const auto found = seen().historyOf(view()).totals.spikes(column, 1);
    return found.empty() ? std::nullopt
                         : std::optional(std::ranges::max(found, {}, &Totals::Spike::ns));
}

void SpikeCard::highlight(const Interruption* record) {
    ring_.reset();
    if (record != nullptr) {
        pause();
        ring_ = {secondsOf(record->startNs + record->lengthNs), microsecondsOf(record->lengthNs)};
    }
    draw();
}

void SpikeCard::fetch() {
    spikes_ =
        seen().historyOf(view()).totals.spikes(view(), static_cast<int>(plot_->area().width() / 2));
    draw();
}

void SpikeCard::draw() {
    Plot plot = emptyPlot();
    plot.logarithmic = true;
    plot.placeholder = placeholder_;
    plot.ring = ring_;
    double highest = 0;
    for (const Totals::Spike& spike : spikes_) {
        plot.bars.append({spike.slice, microsecondsOf(spike.ns), theme::colorOf(spike.kind)});
        highest = std::max(highest, microsecondsOf(spike.ns));
    }
    plot.fit(highest);
    plot.up.removeFirst(); // A length is never 0.
    for (Plot::Tick& tick : plot.up) {
        tick.label = qt(formatRoundDuration(tick.value * 1e3));
    }
    plot_->setPlot(plot);

    const auto column = cursorColumn();
    if (const auto spike = column ? spikeIn(*column) : std::nullopt) {
        setReadout(
            tr("%1 around %2. Click, or press Enter, for its timeline.")
                .arg(durationText(spike->ns), seen().timeline().momentText(spike->slice.to)));
    } else {
        setReadout(spikes_.empty()
                       ? QString()
                       : tr("Click a spike for its timeline and advice, or drag over a range."));
    }
}

} // namespace coreshield
