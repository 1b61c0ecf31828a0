#pragma once

#include "gui/widgets/card.h"

#include <optional>

class QChartView;
class QLabel;
class QLineSeries;
class QValueAxis;

namespace coreshield {

/// Events per second over time. This is the only user of Qt Charts.
class RateChart : public Card {
    Q_OBJECT

public:
    RateChart(const QString& title, const QColor& color, QWidget* parent = nullptr);

    /// x is seconds, up to 0 for now. `placeholder` stands in for an empty chart.
    void setSeries(const QList<QPointF>& points, std::optional<double> current,
                   const QString& placeholder);
    qsizetype pointCount() const;

private:
    QChartView* view_;
    QLineSeries* line_;
    QValueAxis* timeAxis_;
    QValueAxis* rateAxis_;
    QLabel* current_;
    QLabel* placeholder_;
};

} // namespace coreshield
