#pragma once

#include "gui/pages/page.h"

class QCheckBox;
class QComboBox;
class QLineEdit;
class QPushButton;

namespace coreshield {

class Actions;
class AnswerCard;
class Card;
struct ProgramGroup;
class ProgramModel;
class RulesCard;
class TableCard;
class TextPane;

/// Puts a program on the selected CPUs: one that runs, a new one, or by a rule.
class WorkloadsPage : public Page {
    Q_OBJECT

public:
    WorkloadsPage(Session& session, Actions& actions);

    /// Leaves `program` ready to be started.
    void offerToStart(const QString& program);
    RulesCard& rules() const { return *rules_; }

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void addPicker();
    Card* makeLauncher();
    void refresh() override;
    void showPrograms();
    void showChoices();
    void listWithdrawals();
    void showAdmitted();
    const ProgramGroup* selected() const;
    void put();

    Actions& actions_;
    std::vector<Program> programs_;
    ProgramModel* model_;
    TableCard* table_;
    QCheckBox* onlyMine_;
    QCheckBox* grouped_;
    QComboBox* part_;
    QPushButton* put_;
    QLineEdit* command_;
    QPushButton* start_;
    TextPane* admitted_;
    QPushButton* withdraw_;
    RulesCard* rules_;
    AnswerCard* answer_;
};

} // namespace coreshield
