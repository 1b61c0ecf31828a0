#pragma once

#include "gui/pages/loss_chart.h"
#include "gui/pages/time_card.h"

namespace coreshield {

/// Charts of rates by cause, one above the other.
class ChartStack : public TimeCard {
    Q_OBJECT

public:
    struct Chart {
        Lane lane;
        QString title;
        QString whyEmpty;
        bool needsRoom = false;
    };

    /// `hint` stands below them while the pointer is elsewhere, and `losses` above them.
    ChartStack(const QString& title, const QString& prefix, Observation& seen,
               const QList<Chart>& charts, QString hint, std::optional<LossChart> losses = {});

    /// The legends give means over `span`.
    void setLegendSpan(Span span);

private:
    struct LaneParts {
        Chart chart;
        Legend* legend = nullptr;
        PlotView* view = nullptr;
        std::vector<Timeline::Trace> traces;
        QHash<QString, double> means;
        std::array<QString, 4> penOwners; // A cause keeps its look while it shows.
    };

    void fetch() override;
    void draw() override;
    void drawLane(const LaneParts& parts);
    void drawLegend(const LaneParts& parts);
    /// The total, and then each cause that has a line.
    QList<std::pair<const Timeline::Trace*, QPen>> linesOf(const LaneParts& parts) const;
    QString readout() const;
    const Timeline& shown() const { return seen().historyOf(view()).timeline; }

    std::vector<LaneParts> lanes_;
    std::optional<LossChart> losses_;
    Span legendSpan_;
    QString hint_;
    QPushButton* logScale_;
};

} // namespace coreshield
