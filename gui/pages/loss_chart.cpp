#include "gui/pages/loss_chart.h"

#include "gui/style/format.h"
#include "gui/style/theme.h"

namespace coreshield {

LossChart::LossChart()
    : legend_(new Legend(tr("Lost time"))), view_(new PlotView(PlotView::MarkStrip)) {
    legend_->setObjectName("loss-legend");
    theme::identify(view_, "losses", tr("Lost time by cause"));
}

void LossChart::fetch(const Timeline& timeline, Span span) {
    columns_ = timeline.lost(span, std::max(static_cast<int>(view_->area().width() / 4), 1));
}

void LossChart::draw(Plot plot) const {
    double highest = 0;
    for (const Timeline::Lost& column : columns_) {
        highest = std::max(highest, 100 * column.total());
    }
    plot.top = 100;
    for (const double top : {50.0, 20.0, 10.0, 4.0, 2.0, 1.0, 0.4, 0.2}) {
        plot.top = highest <= top ? top : plot.top;
    }
    for (const double value : {0.0, plot.top / 2, plot.top}) {
        plot.up.append({value, tr("%L1%").arg(value)});
    }
    for (const Timeline::Lost& column : columns_) {
        double low = 0;
        for (std::size_t index = 0; index < column.shares.size(); ++index) {
            const double high = low + (100 * column.shares.at(index));
            plot.layers.append(
                {column.span, std::exchange(low, high), high, Timeline::Lost::kinds.at(index)});
        }
        plot.layers.append({column.span, low, plot.top});
        if (column.misses > 0U) {
            plot.dots.append({{(column.span.from + column.span.to) / 2, plot.top * 0.9},
                              view_->palette().color(QPalette::Text),
                              Plot::Dot::Shape::Cross});
        }
    }
    view_->setPlot(plot);
}

void LossChart::describe(const Timeline& timeline, Span span) const {
    const auto sums = timeline.lost(span, 0);
    const Timeline::Lost sum = sums.empty() ? Timeline::Lost{} : sums[0];
    const auto text = [&](double share) { return sums.empty() ? noFigure() : shareText(share); };
    const std::array names{tr("Other tasks"), tr("Hard IRQs"), tr("Soft IRQs"), tr("The rest")};
    QList<Legend::Entry> entries{{QString(), tr("All"), text(sum.total())}};
    for (std::size_t index = 0; index < names.size(); ++index) {
        entries.append(
            {Timeline::Lost::kinds.at(index), names.at(index), text(sum.shares.at(index))});
    }
    entries.append({theme::ownedColor(), tr("Owned"), text(1 - sum.total())});
    if (sum.misses) {
        entries.append({QStringLiteral("✕"), tr("Misses"), countText(*sum.misses)});
    }
    legend_->setEntries(entries);
}

} // namespace coreshield
