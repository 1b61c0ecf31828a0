#pragma once

#include "gui/models/row_model.h"
#include "model/sample.h"

namespace coreshield {

/// What took time: a task, an interrupt source, or being offline.
struct Offender {
    enum class Kind { Workload, Program, Kernel, Others, HardIrq, SoftIrq, Offline };

    Kind kind = Kind::Program;
    QString name;
    QString source; // An interrupt's row in /proc.
    ThreadId task;
    std::uint64_t count = 0;
    std::uint64_t ns = 0;
    std::optional<Cause> cause; // For the advice on it.
};

class OffenderModel : public RowModel<Offender, std::tuple<bool, QString, Pid, Pid>> {
    Q_OBJECT

public:
    enum ColumnIndex { Name, Kind, ProcessId, Count, Time, Share };

    OffenderModel();

    void show(const CpuSample& total);

private:
    std::tuple<bool, QString, Pid, Pid> keyOf(const Offender& offender) const override;
    Cell cell(const Offender& offender, int column) const override;
    QVariant extra(const Offender& offender, int column, int role) const override;
    double shareOf(const Offender& offender) const;

    std::uint64_t intervalNs_ = 0;
    bool hasTimes_ = false;
};

} // namespace coreshield
