#include "gui/widgets/rate_chart.h"

#include "gui/widgets/theme.h"
#include "gui/wording.h"

#include <QChartView>
#include <QGraphicsLayout>
#include <QLabel>
#include <QLineSeries>
#include <QValueAxis>
#include <cmath>

namespace coreshield {
namespace {

/// The next of 20, 40, 100, 200, 400, 1000 and so on, whose halves are round too.
double axisTop(double highest) {
    for (std::uint64_t decade = 10;; decade *= 10) {
        for (const std::uint64_t step : {2U, 4U, 10U}) {
            if (const auto top = static_cast<double>(step * decade); top >= highest) {
                return top;
            }
        }
    }
}

/// Widens in steps while the history fills, so that the first seconds are not a sliver.
double axisSpan(double seconds) {
    for (const double span : {12, 30}) {
        if (seconds <= span) {
            return span;
        }
    }
    return std::ceil(seconds / 60) * 60;
}

} // namespace

RateChart::RateChart(const QString& title, const QColor& color, QWidget* parent)
    : Card(title, parent), view_(new QChartView), line_(new QLineSeries), timeAxis_(new QValueAxis),
      rateAxis_(new QValueAxis), current_(theme::label(theme::Text::Heading)),
      placeholder_(theme::label(theme::Text::Secondary)) {
    QChart& chart = *view_->chart();
    chart.legend()->hide();
    chart.setBackgroundVisible(false);
    chart.setMargins({0, 4, 0, 0});
    chart.layout()->setContentsMargins(0, 0, 0, 0);
    chart.addSeries(line_);
    line_->setPen(QPen(color, 1.5, Qt::SolidLine, Qt::FlatCap, Qt::BevelJoin));

    timeAxis_->setTickCount(4);
    timeAxis_->setLabelFormat(tr("%.0f s"));
    rateAxis_->setTickCount(3);
    rateAxis_->setLabelFormat(QStringLiteral("%.0f"));
    chart.addAxis(timeAxis_, Qt::AlignBottom);
    chart.addAxis(rateAxis_, Qt::AlignLeft);
    for (QValueAxis* axis : {timeAxis_, rateAxis_}) {
        axis->setLabelsFont(font());
        axis->setLabelsColor(theme::secondaryText(palette()));
        axis->setGridLineColor(theme::hairline(palette()));
        axis->setLineVisible(false);
        axis->setTruncateLabels(false);
        line_->attachAxis(axis);
    }

    view_->setFrameShape(QFrame::NoFrame);
    view_->setBackgroundBrush(palette().base());
    view_->setFocusPolicy(Qt::NoFocus);
    view_->setRenderHint(QPainter::Antialiasing);
    view_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    placeholder_->setAlignment(Qt::AlignCenter);
    placeholder_->setWordWrap(true);
    placeholder_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    current_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    current_->setMinimumWidth(current_->fontMetrics().horizontalAdvance("9,999,999 /s"));
    header().addWidget(current_);
    body().addWidget(view_, 1);
    body().addWidget(placeholder_, 1);
    setMinimumHeight(fontMetrics().height() * 9);
}

void RateChart::setSeries(const QList<QPointF>& points, std::optional<double> current,
                          const QString& placeholder) {
    double highest = 0;
    for (const QPointF& point : points) {
        highest = std::max(highest, point.y());
    }
    if (const double top = axisTop(highest); top != rateAxis_->max()) {
        rateAxis_->setRange(0, top);
        // Until the chart has been shown, a new range does not resize the axis, and longer labels
        // are then cut off. Showing the axis anew does.
        rateAxis_->hide();
        rateAxis_->show();
    }
    timeAxis_->setRange(-axisSpan(points.isEmpty() ? 0 : -points.first().x()), 0);
    line_->replace(points);
    current_->setText(
        current ? tr("%1 /s").arg(countText(static_cast<std::uint64_t>(std::llround(*current))))
                : QString());
    placeholder_->setText(placeholder);
    placeholder_->setVisible(points.isEmpty());
    view_->setVisible(!points.isEmpty());
}

qsizetype RateChart::pointCount() const {
    return line_->count();
}

} // namespace coreshield
