#include "gui/models/rule_model.h"

#include "gui/style/format.h"

namespace coreshield {

RuleModel::RuleModel()
    : RowModel({{tr("Rule"), tr("What it does")},
                {tr("CPUs"), tr("Which CPUs it is about"), false, "0-15,32"},
                {tr("In effect"), tr("Select a rule that is not, to see why"), false, tr("Yes")}}) {
}

QString RuleModel::describe(const Rule& rule, const QString& program) {
    if (rule.kind == Rule::Kind::Admit) {
        const QString tenant =
            rule.tenant() ? qt(rule.tenant().value_or(WorkloadName{}).label()) : QString();
        QString what = program.isEmpty() || tenant.isEmpty() ? QString(program + tenant)
                                                             : tr("%1 in %2").arg(program, tenant);
        what = rule.thread.empty() ? what : tr("“%1” of %2").arg(qt(rule.thread), what);
        what = rule.user.empty() ? what : tr("%1, run by %2").arg(what, qt(rule.user));
        return (rule.whileRunning ? tr("Protect on demand for %1") : tr("Admit %1")).arg(what);
    }
    const QStringList options = qtList(rule.options);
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
