#include "gui/pages/lab_results.h"

#include "gui/pages/lab_parts.h"
#include "gui/style/format.h"
#include "gui/widgets/figure_grid.h"
#include "gui/widgets/plot_view.h"
#include "gui/widgets/text_pane.h"
#include "tools/lab/lesson.h"

namespace coreshield {

LabResults::LabResults()
    : table_(new FigureGrid("findings")),
      conclusions_(new TextPane("conclusions", tr("Conclusions"))),
      ownership_(new PlotView(PlotView::MarkStrip | PlotView::TimeLabels)),
      stolen_(new StolenBars) {
    auto* steps = new QHBoxLayout;
    for (const lab::Step step : lab::allSteps) {
        steps->addWidget(steps_.at(static_cast<std::size_t>(step)) = new StepCard(step), 1);
    }
    theme::fill(this, theme::column({steps, {makeResults(), 1}}));
}

void LabResults::setFindings(const lab::Findings& findings, Stage stage) {
    for (StepCard* step : steps_) {
        step->setFindings(findings, stage == Stage::Running);
    }
    stolen_->setFindings(findings);
    showTable(findings, stage);
    showOwnership(findings, stage);
}

QLayout* LabResults::makeResults() {
    auto* tableCard = new Card(tr("Side by side"), {{table_, 5}});
    tableCard->body().setSpacing(4);
    tableCard->body().addSpacing(4);
    tableCard->body().addWidget(conclusions_, 2);
    theme::showOnlyIfRoomy(conclusions_);

    auto* ownershipCard = new Card(tr("The spinner's ownership over time"), {{ownership_, 1}});
    ownership_->setAccessibleName(ownershipCard->accessibleName());
    auto* stolenCard = new Card(tr("Stolen time, measured and estimated"), {{stolen_, 1}});
    stolen_->setAccessibleName(stolenCard->accessibleName());

    QBoxLayout* charts = theme::column({{ownershipCard, 1}, {stolenCard, 1}});
    return theme::row({{tableCard, 1}, {charts, 1}});
}

void LabResults::showTable(const lab::Findings& findings, Stage stage) {
    QList<QStringList> rows{{QString()}};
    for (const lab::Step step : lab::allSteps) {
        rows[0] << qt(titleOf(step));
    }
    for (const lab::Line& line : tableOf(findings)) {
        const QStringList cells = qtList(line.cells);
        if (stage != Stage::Complete || cells.count(noFigure()) < cells.size()) {
            rows << QStringList{qt(line.label)} + cells;
        }
    }
    table_->setRows(rows);

    QList<TextPane::Paragraph> text;
    for (const std::string& paragraph :
         stage == Stage::Complete ? conclusionsOf(findings) : std::vector<std::string>{}) {
        text.append({theme::Text::Body, qt(paragraph)});
    }
    if (text.isEmpty()) {
        text.append(
            {theme::Text::Secondary,
             tr("Ownership is the share of its core that the spinner gets. Stolen time is the "
                "rest. The estimates take 3 µs for an interrupt and 5 µs for a switch.")});
    }
    conclusions_->setParagraphs(text);
}

void LabResults::showOwnership(const lab::Findings& findings, Stage stage) {
    const double stride = std::max(findings.secondsPerStep, 1.0);
    Plot plot{.span = {0, stride * lab::allSteps.size()},
              .up = {{0, tr("%1%").arg(0)}, {0.5, tr("%1%").arg(50)}, {1, tr("%1%").arg(100)}},
              .placeholder = stage == Stage::Running ? tr("Waiting for the first sample…")
                                                     : tr("The line is drawn as the lab runs.")};
    for (const lab::StepFindings& step : findings.steps) {
        const double start = stride * static_cast<int>(step.step);
        QList<QPointF> points;
        for (const lab::Moment& moment : step.moments) {
            points.append({start + std::min(moment.seconds, stride), moment.ownership});
        }
        plot.lines.append({theme::linePen(palette(), theme::workload, 0), points});
        plot.lines.last().pen.setWidth(2);
        plot.marks.push_back(
            {step.step == lab::Step::Shielded ? Mark::Kind::Protected : Mark::Kind::Named, start,
             qt(titleOf(step.step))});
    }
    for (std::size_t step = 0; step <= lab::allSteps.size() && !plot.lines.isEmpty(); ++step) {
        const double seconds = stride * static_cast<double>(step);
        plot.across.append({seconds, lengthText(seconds)});
    }
    ownership_->setPlot(plot);
}

} // namespace coreshield
