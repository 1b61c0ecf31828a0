#pragma once

#include "gui/pages/page.h"

class QCheckBox;
class QComboBox;
class QLineEdit;
class QPushButton;

namespace coreshield {

class Actions;
class Card;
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
    void showThreads();
    void showAdmitted();
    const Program* selected() const;
    void put();

    Actions& actions_;
    std::vector<Program> programs_;
    ProgramModel* model_;
    TableCard* table_;
    QCheckBox* onlyMine_;
    QComboBox* thread_;
    QPushButton* put_;
    QLineEdit* command_;
    QPushButton* start_;
    TextPane* admitted_;
    RulesCard* rules_;
};

} // namespace coreshield
