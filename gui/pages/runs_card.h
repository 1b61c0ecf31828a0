#pragma once

#include "gui/widgets/card.h"
#include "gui/widgets/plot_view.h"
#include "tools/bench/results.h"

namespace coreshield {

/// A benchmark's runs as dots, in one band for each command.
class RunsCard : public Card {
    Q_OBJECT

public:
    RunsCard();

    /// It must stay valid until the next call.
    void setResults(const bench::Results& results);

private:
    void describeRunAt(std::optional<double> place);

    const bench::Results* results_ = nullptr;
    PlotView* plot_;
    QLabel* readout_;
};

} // namespace coreshield
