#include "gui/models/finding_model.h"

#include "gui/style/format.h"
#include "gui/style/theme.h"

namespace coreshield {

FindingModel::FindingModel()
    : RowModel({{tr("Finding"), tr("Select one for its evidence, effect and fix")},
                {tr("Weight"), tr("How much it is likely to disturb the core"), true,
                 tr("Medium") + QStringLiteral("___")}}) {}

void FindingModel::show(const doctor::Findings& findings) {
    int rank = 0;
    for (const doctor::Finding& finding : findings) {
        ranks_[finding.id] = --rank;
    }
    RowModel::show(findings);
}

Cell FindingModel::cell(const doctor::Finding& finding, int column) const {
    if (column == Summary) {
        return {qt(finding.summary)};
    }
    return {.text = QStringList{tr("High"), tr("Medium"), tr("Low"), tr("Info")}.at(
                static_cast<int>(finding.severity)),
            .order = ranks_.at(finding.id)};
}

QVariant FindingModel::extra(const doctor::Finding& finding, int column, int role) const {
    if (role == Qt::ToolTipRole) {
        return plainToolTip(qt(finding.summary));
    }
    if (role == ShareRole && column == Severity && finding.severity <= doctor::Severity::Medium) {
        return 1.0;
    }
    return role == BarColorRole
               ? QVariant(finding.severity == doctor::Severity::High ? theme::otherTasks
                                                                     : theme::caution)
               : QVariant();
}

} // namespace coreshield
