#pragma once

#include "gui/session/session.h"
#include "gui/widgets/card.h"

class QPushButton;

namespace coreshield {

class Actions;

/// One sentence on what the workload lost, and one button for what to do next. After a protection
/// from this window, it has before and after.
class AnswerCard : public Card {
    Q_OBJECT

public:
    /// A recording has no `actions`.
    AnswerCard(Observation& seen, Actions* actions);

    /// `when` is empty for the latest seconds. `whyNoTimes` is said if the sum has none.
    void setSum(const Totals::Sum& sum, const QString& when, const QString& whyNoTimes);
    bool comparesWithBefore() const { return step_ == Step::Save; }

Q_SIGNALS:
    void workloadWanted();
    void explanationWanted(const QString& cause);

private:
    enum class Step { None, Pick, Protect, Explain, Save };

    const CpuSample* baseline() const;
    void present(const QString& sentence, Step step);
    void takeStep();

    Observation& seen_;
    Session* session_;
    Actions* actions_;
    QLabel* sentence_;
    QPushButton* button_;
    Step step_ = Step::None;
    CpuSample shown_;
};

} // namespace coreshield
