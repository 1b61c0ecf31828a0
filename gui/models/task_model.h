#pragma once

#include "common/sample.h"
#include "gui/models/row_model.h"

namespace coreshield {

/// Who ran on the selected CPUs.
class TaskModel : public RowModel<TaskUsage, std::pair<Pid, Pid>> {
    Q_OBJECT

public:
    enum ColumnIndex { Name, Kind, ProcessId, Switches, RunTime, Share };

    explicit TaskModel(QObject* parent = nullptr);

    void show(const CpuSample& total);

private:
    std::pair<Pid, Pid> keyOf(const TaskUsage& task) const override { return {task.pid, task.tid}; }
    QVariant cell(const TaskUsage& task, int column, int role) const override;
    QString text(const TaskUsage& task, int column) const;
    double shareOf(const TaskUsage& task) const;

    std::uint64_t intervalNs_ = 0;
};

} // namespace coreshield
