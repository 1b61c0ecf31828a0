#include "gui/pages/rules_card.h"

#include "gui/models/rule_model.h"
#include "gui/pages/rule_dialog.h"
#include "gui/style/format.h"
#include "gui/style/theme.h"
#include "gui/widgets/confirmation.h"

#include <QLabel>
#include <QPointer>
#include <QPushButton>

namespace coreshield {

RulesCard::RulesCard(Session& session) : RulesCard(session, new RuleModel) {}

RulesCard::RulesCard(Session& session, RuleModel* model)
    : TableCard(tr("Saved rules"), "rules", model, -1), session_(session), controller_(session),
      model_(model), problem_(theme::paragraph(theme::Text::Body)),
      add_(theme::button("add-rule", tr("&Add…"))), edit_(theme::button("edit-rule", tr("&Edit…"))),
      remove_(theme::button("remove-rule", tr("&Delete…"))) {
    addToHeader({add_, edit_, remove_});
    body().addWidget(problem_);
    connect(add_, &QPushButton::clicked, this, [this] { edit(std::nullopt); });
    connect(edit_, &QPushButton::clicked, this, [this] { edit(selected()); });
    connect(remove_, &QPushButton::clicked, this, &RulesCard::remove);
    connect(this, &TableCard::activated, edit_, &QPushButton::click);
    connect(this, &TableCard::selectionChanged, this, &RulesCard::refresh);
    connect(&session, &Session::stateChanged, this, &RulesCard::refresh);
    connect(&controller_, &RuleController::changed, this, [this] {
        const auto& report = controller_.report();
        model_->show(report && report->ok() ? report->value().rules : std::vector<Rule>{});
        refresh();
    });
    startTimer(std::chrono::seconds(3)); // The file can be edited by hand too.
    refresh();
}

void RulesCard::showEvent(QShowEvent* /*event*/) {
    controller_.read();
}

void RulesCard::timerEvent(QTimerEvent* /*event*/) {
    // Not without permission, as each refusal is a line in the system's journal.
    if (isVisible() && !session_.needsUnlock()) {
        controller_.read();
    }
}

std::optional<Rule> RulesCard::selected() const {
    return selectedRow() >= 0 ? std::optional(model_->rowAt(selectedRow())) : std::nullopt;
}

void RulesCard::refresh() {
    const auto& report = controller_.report();
    const Error* error = report ? report->error() : nullptr;
    QString problem = qt(selected().value_or(Rule{}).problem);
    if (!report) {
        setPlaceholder(tr("Asking the helper…"));
    } else if (error != nullptr) {
        setPlaceholder(error->isAboutAuthorization() ? tr("Click Unlock to see the rules.")
                                                     : qt(error->what()));
    } else {
        setPlaceholder(tr("None yet. A rule protects a core at every boot, or puts a program there "
                          "whenever it starts."));
        if (!report->value().problem.empty()) {
            problem = tr("%1 The last good rules stay in force.").arg(qt(report->value().problem));
        }
    }
    problem_->setText(problem);
    problem_->setVisible(!problem.isEmpty());
    const bool canAct = session_.isIdle() && (error == nullptr || error->isAboutAuthorization());
    theme::setAvailable(*add_, canAct);
    theme::setAvailable(*edit_, canAct && selected());
    theme::setAvailable(*remove_, canAct && selected());
}

void RulesCard::edit(const std::optional<Rule>& old) {
    const QPointer dialog = new RuleDialog(old, session_.target() | session_.held(), this);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &RuleDialog::submitted, this, [=, this](const Rule& rule) {
        controller_.change(old, rule, [=, this](const std::optional<Error>& failure) {
            if (dialog) {
                dialog->conclude(failure);
            } else if (failure) {
                Q_EMIT failed(qt(failure->what()));
            }
        });
    });
    dialog->open();
}

void RulesCard::remove() {
    const std::optional<Rule> rule = selected();
    if (!rule) {
        return;
    }
    const QString question =
        rule->kind == Rule::Kind::Protect
            ? tr("Delete the rule that protects %1? That also ends its protection now.")
                  .arg(cpusText(rule->cpus))
            : tr("Delete the rule that admits %1? Where it runs now, it stays.")
                  .arg(qt(rule->executable.empty() ? rule->tenant().value_or(WorkloadName{}).label()
                                                   : rule->executable));
    Confirmation{tr("Delete the rule"), question, tr("&Delete")}.ask(this, [=, this] {
        controller_.change(rule, std::nullopt, [this](const std::optional<Error>& failure) {
            if (failure) {
                Q_EMIT failed(qt(failure->what()));
            }
        });
    });
}

} // namespace coreshield
