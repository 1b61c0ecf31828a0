// The lab page's own widgets.
#pragma once

#include "gui/widgets/card.h"
#include "tools/lab/findings.h"

namespace coreshield {

/// One step: what happens in it, and the spinner's ownership.
class StepCard : public Card {
    Q_OBJECT

public:
    explicit StepCard(lab::Step step);

    void setFindings(const lab::Findings& findings, bool running);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    lab::Step step_;
    QLabel* figure_;
    QLabel* caption_;
    bool current_ = false;
};

/// Measured stolen time beside the estimate, for each step.
class StolenBars : public QWidget {
    Q_OBJECT

public:
    StolenBars();

    void setFindings(const lab::Findings& findings);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    std::vector<std::array<std::uint64_t, 2>> stolenNs_;
};

} // namespace coreshield
