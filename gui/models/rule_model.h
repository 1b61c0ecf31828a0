#pragma once

#include "gui/models/row_model.h"
#include "model/rule.h"

namespace coreshield {

class RuleModel : public RowModel<Rule, std::string> {
    Q_OBJECT

public:
    enum ColumnIndex { What, Cpus, InEffect };

    RuleModel();

private:
    /// Not the number, which shifts when another rule goes.
    std::string keyOf(const Rule& rule) const override { return rule.describe(); }
    Cell cell(const Rule& rule, int column) const override;
    QVariant extra(const Rule& rule, int column, int role) const override;
    static QString describe(const Rule& rule, const QString& program);
};

} // namespace coreshield
