#pragma once

#include "gui/pages/time_card.h"

namespace coreshield {

/// The worst interruption of each moment, on a log scale.
class SpikeCard : public TimeCard {
    Q_OBJECT

public:
    explicit SpikeCard(Observation& seen);

    void setPlaceholder(const QString& text);
    /// The highest that is drawn in `column`.
    std::optional<Totals::Spike> spikeIn(Span column) const;
    /// Pauses, and draws a ring around it. Null takes the ring away.
    void highlight(const Interruption* record);

private:
    void fetch() override;
    void draw() override;

    PlotView* plot_;
    std::vector<Totals::Spike> spikes_;
    std::optional<QPointF> ring_;
    QString placeholder_;
};

} // namespace coreshield
