#include "gui/pages/chart_stack.h"

#include "base/rows.h"
#include "gui/style/format.h"
#include "gui/style/theme.h"
#include "gui/widgets/legend.h"
#include "gui/widgets/settings.h"

#include <QPushButton>

namespace coreshield {

namespace {

QColor colorOf(Lane lane, const Timeline::Trace& trace) {
    switch (lane) {
    case Lane::HardIrqs:
        return theme::hardIrqs;
    case Lane::SoftIrqs:
        return theme::softIrqs;
    case Lane::Switches:
        if (trace.name != Timeline::idleName()) {
            return trace.isWorkload ? theme::workload : theme::otherTasks;
        }
        [[fallthrough]];
    default:
        return theme::colorOf(CauseKind::Other);
    }
}

} // namespace

ChartStack::ChartStack(const QString& title, const QString& prefix, Observation& seen,
                       const QList<Chart>& charts, QString hint, std::optional<LossChart> losses)
    : TimeCard(title, prefix, seen), losses_(std::move(losses)), hint_(std::move(hint)),
      logScale_(theme::button(prefix + "log-scale", tr("&Log scale"),
                              tr("Shows small rates beside large ones."))) {
    logScale_->setCheckable(true);
    Settings::remember(logScale_);
    header().addWidget(logScale_);
    connect(logScale_, &QPushButton::toggled, this, &ChartStack::draw);
    if (losses_) {
        body().addWidget(losses_->legend());
        addView(losses_->view(), 3);
    }
    for (const Chart& chart : charts) {
        const int trim =
            (lanes_.empty() && !losses_ ? PlotView::MarkStrip : PlotView::Bare) |
            (std::ssize(lanes_) + 1 == charts.size() ? PlotView::TimeLabels : PlotView::Bare);
        const LaneParts& parts =
            lanes_.emplace_back(LaneParts{chart, new Legend(chart.title), new PlotView(trim)});
        parts.view->setAccessibleName(chart.title);
        body().addWidget(parts.legend);
        addView(parts.view);
        if (chart.needsRoom) {
            theme::showOnlyIfRoomy(parts.legend);
            theme::showOnlyIfRoomy(parts.view);
        }
    }
    addFooter();
}

void ChartStack::setLegendSpan(Span span) {
    legendSpan_ = span;
    if (losses_) {
        losses_->describe(shown(), cursorColumn().value_or(span));
    }
    for (LaneParts& parts : lanes_) {
        parts.means = shown().means(parts.chart.lane, span);
        drawLegend(parts);
    }
}

void ChartStack::fetch() {
    if (losses_) {
        losses_->fetch(shown(), view());
    }
    for (LaneParts& parts : lanes_) {
        auto& owners = parts.penOwners;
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
    if (losses_) {
        Plot plot = emptyPlot();
        plot.placeholder = tr("Only a workload can lose time, and none was measured here.");
        losses_->draw(plot);
        losses_->describe(shown(), cursorColumn().value_or(legendSpan_));
    }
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
    for (const auto& [trace, pen] : linesOf(parts)) {
        plot.lines.append({pen, trace->points, trace->name.isEmpty()});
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
    for (const auto& [trace, pen] : linesOf(parts)) {
        const double value = rates.value(trace->name);
        const QString text =
            parts.chart.lane == Lane::Steal ? shareText(value / 100) : rateText(value);
        Legend::Entry& entry = entries.emplace_back(
            Legend::Entry{pen, trace->name, rates.isEmpty() ? noFigure() : text});
        if (trace->name.isEmpty()) {
            entry = {pen.color(), tr("All"), entry.value};
        }
    }
    parts.legend->setEntries(entries);
}

QList<std::pair<const Timeline::Trace*, QPen>> ChartStack::linesOf(const LaneParts& parts) const {
    QList<std::pair<const Timeline::Trace*, QPen>> lines;
    const auto traceOf = [&](const QString& name) {
        return std::ranges::find(parts.traces, name, &Timeline::Trace::name);
    };
    if (const auto total = traceOf({}); total != parts.traces.end()) {
        lines.append(
            {&*total, QPen(theme::tint(palette(), palette().color(QPalette::Text), 0.2F))});
    }
    for (std::size_t slot = 0; slot < parts.penOwners.size(); ++slot) {
        if (const auto trace = traceOf(parts.penOwners.at(slot));
            trace != parts.traces.end() && !trace->name.isEmpty()) {
            lines.append(
                {&*trace, theme::linePen(palette(), colorOf(parts.chart.lane, *trace), slot)});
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
