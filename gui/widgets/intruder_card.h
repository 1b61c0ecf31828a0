#pragma once

#include "common/intruder.h"
#include "gui/widgets/table_card.h"

class QPushButton;

namespace coreshield {

class IntruderModel;

/// The blocked intruders, and the button that lets one in.
class IntruderCard : public TableCard {
    Q_OBJECT

public:
    explicit IntruderCard(IntruderModel* model, QWidget* parent = nullptr);

    void apply(const IntruderReport& report);

Q_SIGNALS:
    void allowClicked(const coreshield::Intruder& intruder);

private:
    IntruderModel* model_;
    QLabel* unlisted_;
    QPushButton* allow_;
};

} // namespace coreshield
