#pragma once

#include "gui/session/rule_controller.h"
#include "gui/widgets/table_card.h"

class QPushButton;

namespace coreshield {

class RuleModel;

class RulesCard : public TableCard {
    Q_OBJECT

public:
    explicit RulesCard(Session& session);

Q_SIGNALS:
    void failed(const QString& explanation);

protected:
    void showEvent(QShowEvent* event) override;
    void timerEvent(QTimerEvent* event) override;

private:
    RulesCard(Session& session, RuleModel* model);

    std::optional<Rule> selected() const;
    void edit(const std::optional<Rule>& old);
    void remove();
    void refresh();

    Session& session_;
    RuleController controller_;
    RuleModel* model_;
    QLabel* problem_;
    QPushButton* add_;
    QPushButton* edit_;
    QPushButton* remove_;
};

} // namespace coreshield
