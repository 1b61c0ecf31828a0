#pragma once

#include "gui/pages/page.h"
#include "gui/widgets/text_pane.h"

class QCheckBox;
class QLabel;
class QPushButton;

namespace coreshield {

class Actions;
class IntruderModel;
class TableCard;
struct IntruderGroup;

/// Who tried to get onto a protected core.
class IntrudersPage : public Page {
    Q_OBJECT

public:
    /// A recording has no `actions`.
    IntrudersPage(Observation& seen, Actions* actions);

    /// Selects the row of the first program that the mark names.
    void explain(const Mark& mark);

private:
    static QString outcomeSentence(const Intruder& intruder);
    static QList<TextPane::Paragraph> detailsOf(const IntruderGroup& group);
    void refresh() override;
    QString whyEmpty() const;
    const IntruderGroup* selected() const;
    void showDetails();
    void exportRows();

    IntruderModel* model_;
    TableCard* table_;
    QCheckBox* grouped_;
    QLabel* unlisted_;
    QPushButton* copy_;
    QPushButton* export_;
    TextPane* details_;
    QPushButton* allow_;
    bool stale_ = true;
};

} // namespace coreshield
