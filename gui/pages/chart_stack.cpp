#include "gui/pages/chart_stack.h"

#include "base/rows.h"
#include "gui/style/format.h"
#include "gui/style/theme.h"
#include "gui/widgets/legend.h"
#include "gui/widgets/settings.h"

#include <QPushButton>

namespace coreshield {

ChartStack::ChartStack(const QString& title, const QString& prefix, Observation& seen,
                       const QList<Chart>& charts, QString hint)
    : TimeCard(title, prefix, seen), hint_(std::move(hint)),
      logScale_(theme::button(prefix + "log-scale", tr("&Log scale"),
                              tr("Shows small rates beside large ones."))) {
    logScale_->setCheckable(true);
    Settings::remember(logScale_);
    header().addWidget(logScale_);
    connect(logScale_, &QPushButton::toggled, this, &ChartStack::draw);
    for (const Chart& chart : charts) {
        const int trim =
            (lanes_.empty() ? PlotView::MarkStrip : PlotView::Bare) |
            (std::ssize(lanes_) + 1 == charts.size() ? PlotView::TimeLabels : PlotView::Bare);
        const LaneParts& parts =
            lanes_.emplace_back(LaneParts{chart, new Legend(chart.title), new PlotView(trim)});
        parts.view->setAccessibleName(chart.title);
        body().addWidget(parts.legend);
        addView(parts.view);
    }
    addFooter();
}

void ChartStack::setLegendSpan(Span span) {
    for (LaneParts& parts : lanes_) {
        parts.means = shown().means(parts.chart.lane, span);
        drawLegend(parts);
    }
}

void ChartStack::fetch() {
    for (LaneParts& parts : lanes_) {
        auto& owners = parts.colorOwners;
        parts.traces =
            shown().traces(parts.chart.lane, view(),
                           static_cast<int>(parts.view->area().width() / 3), owners.size());
        for (QString& owner : owners) {
            if (!contains(parts.traces, owner, &Timeline::Trace::name)) {
                owner.clear();
            }
        }
        for (const Timeline::Trace& trace : parts.traces) {
            if (!trace.name.isEmpty() && !contains(owners, trace.name)) {
                *std::ranges::find(owners, QString()) = trace.name;
            }
        }
    }
    draw();
}

void ChartStack::draw() {
    for (const LaneParts& parts : lanes_) {
        drawLane(parts);
        drawLegend(parts);
    }
    setReadout(readout());
}

void ChartStack::drawLane(const LaneParts& parts) {
    Plot plot = emptyPlot();
    plot.logarithmic = logScale_->isChecked();
    plot.placeholder = hasSamples() ? parts.chart.whyEmpty : tr("Waiting for the first sample…");
    double highest = 0;
    for (const auto& [trace, color] : linesOf(parts)) {
        plot.lines.append({color, trace->points, trace->name.isEmpty()});
        highest = std::max(highest, std::ranges::max(trace->points, {}, &QPointF::y).y());
    }
    plot.fit(highest);
    for (Plot::Tick& tick : plot.up) {
        tick.label = parts.chart.lane == Lane::Steal ? tr("%1%").arg(tick.label) : tick.label;
    }
    parts.view->setPlot(plot);
}

void ChartStack::drawLegend(const LaneParts& parts) {
    const auto column = cursorColumn();
    const auto rates = column ? shown().peak(parts.chart.lane, *column) : parts.means;
    QList<Legend::Entry> entries;
    for (const auto& [trace, color] : linesOf(parts)) {
        const double value = rates.value(trace->name);
        const QString text =
            parts.chart.lane == Lane::Steal ? shareText(value / 100) : rateText(value);
        entries.append({color, trace->name.isEmpty() ? tr("All") : trace->name,
                        rates.isEmpty() ? noFigure() : text});
    }
    parts.legend->setEntries(entries);
}

QList<std::pair<const Timeline::Trace*, QColor>> ChartStack::linesOf(const LaneParts& parts) const {
    QList<std::pair<const Timeline::Trace*, QColor>> lines;
    const auto add = [&](const QString& name, const QColor& color) {
        const auto trace = std::ranges::find(parts.traces, name, &Timeline::Trace::name);
        if (trace != parts.traces.end()) {
            lines.append({&*trace, color});
        }
    };
    add({}, theme::tint(palette(), palette().color(QPalette::Text), 0.2F));
    for (std::size_t slot = 0; slot < parts.colorOwners.size(); ++slot) {
        if (!parts.colorOwners.at(slot).isEmpty()) {
            add(parts.colorOwners.at(slot), theme::lineColors(palette()).at(slot));
        }
    }
    return lines;
}

QString ChartStack::readout() const {
    const auto column = cursorColumn();
    if (!column) {
        return hint_;
    }
    QStringList intruders;
    for (const Mark& mark : seen().timeline().marks(*column)) {
        if (mark.kind == Mark::Kind::Intruder) {
            intruders << mark.text;
        }
    }
    const QString time = tr("The highest values around %1.")
                             .arg(seen().timeline().momentText((column->from + column->to) / 2));
    return intruders.isEmpty() ? time : tr("%1 Kept off: %2.").arg(time, listText(intruders, 4));
}

} // namespace coreshield
