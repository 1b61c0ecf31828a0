#include "gui/pages/histogram_card.h"

#include "gui/style/format.h"
#include "gui/style/theme.h"
#include "gui/widgets/figure_grid.h"
#include "gui/widgets/plot_view.h"

#include <QLabel>
#include <cmath>

namespace coreshield {
namespace {

Span decadesOf(const Histogram::Bar& bar) {
    const auto place = [](std::uint64_t ns) {
        return std::log10(std::max(static_cast<double>(ns), 1.0));
    };
    return {place(bar.fromNs), place(bar.toNs)};
}

} // namespace

HistogramCard::HistogramCard()
    : Card(tr("By length")), when_(theme::label(theme::Text::Secondary)),
      figures_(new FigureGrid("percentiles", FigureGrid::Shape::Row)),
      plot_(new PlotView(PlotView::TimeLabels)), readout_(theme::label(theme::Text::Secondary)) {
    theme::identify(plot_, "histogram", tr("Interruptions by length"));
    readout_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    header().addStrut(fontMetrics().height() + 14); // As tall as a heading with a button.
    header().addWidget(when_);
    add({figures_, {plot_, 1}, readout_});
    connect(plot_, &PlotView::hovered, this, &HistogramCard::showReadout);
}

void HistogramCard::setLengths(const Histogram& all, const CauseTally* cause, const QString& when) {
    const Histogram& front = cause != nullptr ? cause->lengths : all;
    const auto length = [&](std::uint64_t ns) {
        return front.count > 0 ? durationText(ns) : noFigure();
    };
    when_->setText(when);
    figures_->setRows(
        {{tr("Count"), tr("p50"), tr("p99"), tr("p99.9"), tr("Max")},
         {when.isEmpty() ? noFigure() : tableCountText(front.count), length(front.p50Ns),
          length(front.p99Ns), length(front.p999Ns), length(front.maxNs)}});

    Plot plot{.span = {3, 6}, .logarithmic = true, .placeholder = tr("No interruptions to show.")};
    double highest = 0;
    const auto addBars = [&](const Histogram& lengths, const QColor& color) {
        for (const Histogram::Bar& bar : lengths.bars()) {
            const Span span = decadesOf(bar);
            plot.bars.append({span, static_cast<double>(bar.count), color});
            plot.span = {std::min(plot.span.from, std::floor(span.from)),
                         std::max(plot.span.to, std::ceil(span.to))};
            highest = std::max(highest, static_cast<double>(bar.count));
        }
    };
    addBars(all, theme::tint(palette(), palette().color(QPalette::Text),
                             cause != nullptr ? 0.3F : 0.7F));
    if (cause != nullptr) {
        addBars(cause->lengths, theme::colorOf(cause->cause.kind));
    }
    plot.fit(highest);
    for (int decade = qRound(plot.span.to); decade >= plot.span.from && !plot.isEmpty(); --decade) {
        plot.across.append({1.0 * decade, qt(formatRoundDuration(std::pow(10, decade)))});
    }
    plot_->setPlot(plot);
    front_ = front.bars();
    subject_ = cause != nullptr ? tr("The own time of %1").arg(qt(cause->cause.label()))
                                : tr("All interruptions. Select a cause to see its part.");
    showReadout(std::nullopt);
}

void HistogramCard::showReadout(std::optional<double> place) {
    const auto bar = std::ranges::find_if(front_, [&](const Histogram::Bar& each) {
        return place && decadesOf(each).includes({*place, *place});
    });
    if (bar != front_.end()) {
        readout_->setText(
            tr("%1 took %2 to %3.")
                .arg(countText(bar->count), durationText(bar->fromNs), durationText(bar->toNs)));
    } else {
        readout_->setText(front_.empty() ? QString() : subject_);
    }
}

} // namespace coreshield
