#pragma once

#include "gui/models/row_model.h"
#include "model/workload_name.h"
#include "system/process.h"

#include <QCoreApplication>

namespace coreshield {

/// A running program, as /proc shows it.
struct Program {
    Pid pid = 0;
    TaskStat stat;
    Uid uid = 0;
    std::string user;
    CpuSet cpus;
    std::optional<double> load;         // In CPUs, since the list before.
    std::optional<WorkloadName> tenant; // The app, service, container or VM that it is part of.
};

/// What could be a workload: an app, a service, a container, a VM, or a process that is in none.
struct ProgramGroup {
    Q_DECLARE_TR_FUNCTIONS(ProgramGroup)

public:
    /// Unless `byTenant`, each process is a group of its own.
    static std::vector<ProgramGroup> of(const std::vector<Program>& programs, bool byTenant);

    const Program& first() const { return members.front(); }
    QString name() const;
    QString kind() const;

    std::optional<WorkloadName> tenant;
    std::vector<Program> members; // The oldest first.
};

class ProgramModel : public RowModel<ProgramGroup, std::pair<Pid, std::uint64_t>> {
    Q_OBJECT

public:
    enum ColumnIndex { Name, Kind, User, Cpus, ProcessId, Load };

    ProgramModel();

private:
    std::pair<Pid, std::uint64_t> keyOf(const ProgramGroup& group) const override {
        return {group.first().pid, group.first().stat.startTicks};
    }
    Cell cell(const ProgramGroup& group, int column) const override;
    QVariant extra(const ProgramGroup& group, int column, int role) const override;
};

} // namespace coreshield
