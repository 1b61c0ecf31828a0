#include "gui/pages/runs_card.h"

#include "gui/style/format.h"
#include "gui/style/theme.h"
#include "tools/bench/summary.h"

#include <QLabel>
#include <cmath>
#include <ranges>

namespace coreshield {
namespace {

/// Series lie side by side, each one unit wide.
double placeOf(std::size_t series, std::size_t run, std::size_t runs) {
    constexpr double margin = 0.04;
    return static_cast<double>(series) + margin +
           ((1 - (2 * margin)) * (static_cast<double>(run) + 0.5) / static_cast<double>(runs));
}

Plot::Dot dotOf(const bench::Run& run, double place) {
    const QPointF at(place, static_cast<double>(run.wallNs));
    if (run.isDisturbed && run.stolen) {
        return {at, theme::colorOf(run.stolen->largest), Plot::Dot::Shape::Triangle,
                qt(run.stolen->largest.label())};
    }
    return {at, theme::workload, run.isSlow ? Plot::Dot::Shape::Ring : Plot::Dot::Shape::Disc};
}

} // namespace

RunsCard::RunsCard()
    : Card(tr("Time of each run")), plot_(new PlotView(PlotView::MarkStrip | PlotView::WideLabels)),
      readout_(theme::paragraph(theme::Text::Secondary, {}, "run-readout")) {
    theme::identify(plot_, "runs", accessibleName());
    addToHeader({theme::label(
        theme::Text::Secondary,
        tr("●  Undisturbed     ▲  Disturbed, with its cause     ○  Slow, with little stolen"))});
    add({{plot_, 1}, readout_});
    connect(plot_, &PlotView::hovered, this, &RunsCard::describeRunAt);
}

void RunsCard::setResults(const bench::Results& results) {
    results_ = &results;
    Plot plot{.span = {0, std::max(static_cast<double>(results.series.size()), 1.0)},
              .placeholder = tr("Each run will be a dot here.")};
    double highest = 0;
    for (std::size_t number = 0; const bench::Series& series : results.series) {
        const int room = static_cast<int>(plot_->area().width() / plot.span.length()) - 20;
        plot.marks.push_back(
            {.kind = Mark::Kind::Named,
             .at = static_cast<double>(number),
             .text = fontMetrics().elidedText(qt(series.name), Qt::ElideMiddle, room)});
        for (std::size_t index = 0; const bench::Run& run : series.runs) {
            plot.dots.append(dotOf(run, placeOf(number, index++, series.runs.size())));
            highest = std::max(highest, static_cast<double>(run.wallNs));
        }
        ++number;
    }
    plot.fit(highest * 1.08); // Room for a cause above its dot.
    for (Plot::Tick& tick : plot.up) {
        tick.label = tick.value > 0 ? qt(formatRoundDuration(tick.value)) : tick.label;
    }
    plot_->setPlot(plot);
    if (!plot_->underMouse()) {
        describeRunAt(std::nullopt);
    }
}

void RunsCard::describeRunAt(std::optional<double> place) {
    QString text = results_->isEmpty() ? QStringLiteral(" ") : tr("Point at a run to read it.");
    if (const auto number = static_cast<std::size_t>(place.value_or(0));
        place && number < results_->series.size()) {
        const bench::Series& series = results_->series[number];
        const auto distanceOf = [&](std::size_t index) {
            return std::abs(placeOf(number, index, series.runs.size()) - place.value_or(0));
        };
        if (!series.runs.empty()) {
            const auto indexes = std::views::iota(std::size_t{0}, series.runs.size());
            text = qt(describe(series, std::ranges::min(indexes, {}, distanceOf)));
        }
    }
    readout_->setText(text);
}

} // namespace coreshield
