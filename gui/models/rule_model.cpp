#include "gui/models/rule_model.h"

#include "gui/wording.h"

namespace coreshield {

RuleModel::RuleModel(QObject* parent)
    : RowModel({{tr("Rule"), tr("What it does")},
                {tr("CPUs"), tr("Which CPUs it is about"), false, "0-15,32"},
                {tr("In effect"), tr("Select a rule that is not, to see why"), false, tr("Yes")}},
               parent) {}

QString RuleModel::describe(const Rule& rule, const QString& program) {
    if (rule.kind == Rule::Kind::Admit) {
        return rule.thread.empty()
                   ? tr("Admit %1, run by %2").arg(program, qt(rule.user))
                   : tr("Admit “%1” of %2, run by %3").arg(qt(rule.thread), program, qt(rule.user));
    }
    QStringList options;
    std::ranges::transform(rule.options, std::back_inserter(options), qt);
    return options.isEmpty() ? tr("Protect at every boot")
                             : tr("Protect at every boot, with %1").arg(options.join(u", "));
}

Cell RuleModel::cell(const Rule& rule, int column) const {
    if (column == What) {
        return {describe(rule, qt(rule.executable).section(u'/', -1))};
    }
    if (column == Cpus) {
        return {qt(rule.cpus.toString())};
    }
    return {rule.problem.empty() ? tr("Yes") : tr("No")};
}

QVariant RuleModel::extra(const Rule& rule, int /*column*/, int role) const {
    return role == Qt::ToolTipRole
               ? plainToolTip(
                     (describe(rule, qt(rule.executable)) + u'\n' + qt(rule.problem)).trimmed())
               : QVariant();
}

} // namespace coreshield
