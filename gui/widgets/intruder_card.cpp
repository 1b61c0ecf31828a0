#include "gui/widgets/intruder_card.h"

#include "gui/models/intruder_model.h"
#include "gui/widgets/theme.h"
#include "gui/wording.h"

#include <QLabel>
#include <QPushButton>

namespace coreshield {

IntruderCard::IntruderCard(IntruderModel* model, QWidget* parent)
    : TableCard(tr("Blocked intruders"), model,
                {tr("Redirected"), "0-15", "4194304", "0", "99,999", "00:00:00"},
                IntruderModel::Last, parent),
      model_(model), unlisted_(theme::label(theme::Text::Secondary)),
      allow_(new QPushButton(tr("&Allow"))) {
    allow_->setObjectName("allow");
    allow_->setToolTip(tr("Select a program to admit it to the CPUs that it asked for."));
    allow_->setEnabled(false);
    header().addWidget(unlisted_);
    header().addWidget(allow_);
    connect(this, &TableCard::selectionChanged, this,
            [this] { allow_->setEnabled(selectedRow() >= 0); });
    connect(allow_, &QPushButton::clicked, this, [this] {
        if (const int row = selectedRow(); row >= 0) {
            Q_EMIT allowClicked(model_->rowAt(row));
        }
    });
}

void IntruderCard::apply(const IntruderReport& report) {
    model_->apply(report);
    unlisted_->setText(report.lostEvents == 0
                           ? QString()
                           : tr("%1 more attempts not listed").arg(countText(report.lostEvents)));
}

} // namespace coreshield
