#pragma once

#include "gui/widgets/legend.h"
#include "gui/widgets/plot_view.h"

namespace coreshield {

/// The workload's lost time, stacked by cause, with what it owned above that, and its misses.
class LossChart {
    Q_DECLARE_TR_FUNCTIONS(LossChart)

public:
    /// The caller puts both widgets into a layout, which owns them.
    LossChart();

    Legend* legend() const { return legend_; }
    PlotView* view() const { return view_; }

    void fetch(const Timeline& timeline, Span span);
    /// `plot` has the axis and the marks.
    void draw(Plot plot) const;
    void describe(const Timeline& timeline, Span span) const;

private:
    Legend* legend_;
    PlotView* view_;
    std::vector<Timeline::Lost> columns_;
};

} // namespace coreshield
