#pragma once

#include "gui/pages/time_card.h"

namespace coreshield {

class Legend;

/// Charts of rates by cause, one above the other.
class ChartStack : public TimeCard {
    Q_OBJECT

public:
    struct Chart {
        Lane lane;
        QString title;
        QString whyEmpty;
    };

    /// `hint` stands below them while the pointer is elsewhere.
    ChartStack(const QString& title, const QString& prefix, Observation& seen,
               const QList<Chart>& charts, QString hint);

    /// The legends give means over `span`.
    void setLegendSpan(Span span);

private:
    struct LaneParts {
        Chart chart;
        Legend* legend = nullptr;
        PlotView* view = nullptr;
        std::vector<Timeline::Trace> traces;
        QHash<QString, double> means;
        std::array<QString, 4> colorOwners; // A cause keeps its colour while it shows.
    };

    void fetch() override;
    void draw() override;
    void drawLane(const LaneParts& parts);
    void drawLegend(const LaneParts& parts);
    /// The total, and then each cause that has a line.
    QList<std::pair<const Timeline::Trace*, QColor>> linesOf(const LaneParts& parts) const;
    QString readout() const;
    const Timeline& shown() const { return seen().historyOf(view()).timeline; }

    std::vector<LaneParts> lanes_;
    QString hint_;
    QPushButton* logScale_;
};

} // namespace coreshield
