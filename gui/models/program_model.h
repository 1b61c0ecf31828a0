#pragma once

#include "gui/models/row_model.h"
#include "gui/surveyor.h"

namespace coreshield {

/// The processes that could be a workload.
class ProgramModel : public RowModel<Program, std::pair<Pid, std::uint64_t>> {
    Q_OBJECT

public:
    enum ColumnIndex { Name, User, Cpus, ProcessId, Threads, Load };

    explicit ProgramModel(QObject* parent = nullptr);

    void show(const std::vector<Program>& programs) { setRows(programs); }

private:
    std::pair<Pid, std::uint64_t> keyOf(const Program& program) const override {
        return {program.pid, program.stat.startTicks};
    }
    Cell cell(const Program& program, int column) const override;
    QVariant extra(const Program& program, int column, int role) const override;
};

} // namespace coreshield
