#pragma once

#include "gui/models/row_model.h"
#include "tools/doctor/finding.h"

namespace coreshield {

class FindingModel : public RowModel<doctor::Finding, std::string> {
    Q_OBJECT

public:
    enum ColumnIndex { Summary, Severity };

    FindingModel();

    void show(const doctor::Findings& findings);

private:
    std::string keyOf(const doctor::Finding& finding) const override { return finding.id; }
    Cell cell(const doctor::Finding& finding, int column) const override;
    QVariant extra(const doctor::Finding& finding, int column, int role) const override;

    std::map<std::string, int> ranks_; // Higher is worse.
};

} // namespace coreshield
