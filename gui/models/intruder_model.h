#pragma once

#include "common/intruder.h"
#include "gui/models/row_model.h"

namespace coreshield {

class IntruderModel : public RowModel<Intruder, std::uint64_t> {
    Q_OBJECT

public:
    enum ColumnIndex { Name, Result, Asked, ProcessId, FromCpu, Count, Last };

    explicit IntruderModel(QObject* parent = nullptr);

    void apply(const IntruderReport& report);

private:
    std::uint64_t keyOf(const Intruder& intruder) const override { return intruder.id; }
    QVariant cell(const Intruder& intruder, int column, int role) const override;
    static QString text(const Intruder& intruder, int column);
    static QString details(const Intruder& intruder);
};

} // namespace coreshield
