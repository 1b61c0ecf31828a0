#include "gui/models/task_model.h"

#include "gui/widgets/theme.h"
#include "gui/wording.h"

namespace coreshield {

TaskModel::TaskModel(QObject* parent)
    : RowModel({{tr("Task"), tr("The thread's name")},
                {tr("Kind"), tr("Your workload, another program, or a kernel thread")},
                {tr("PID"), tr("The process that it belongs to"), true},
                {tr("Switches"), tr("How often it left the CPU"), true},
                {tr("Run time"), tr("Without the interrupts inside it"), true},
                {tr("Share"), tr("Of the selected CPUs' time"), true}},
               parent) {}

void TaskModel::show(const CpuSample& total) {
    intervalNs_ = total.intervalNs;
    setRows(total.tasks);
}

double TaskModel::shareOf(const TaskUsage& task) const {
    return intervalNs_ == 0 ? 0
                            : static_cast<double>(task.runNs) / static_cast<double>(intervalNs_);
}

QString TaskModel::text(const TaskUsage& task, int column) const {
    switch (column) {
    case Name:
        return task.tid == 0 ? tr("(other tasks)") : qt(task.name);
    case ProcessId:
        return task.tid == 0 ? QString() : QString::number(task.pid);
    case Kind:
        if (task.workload) {
            return tr("Workload");
        }
        if (task.tid == 0) {
            return {};
        }
        return task.kernel ? tr("Kernel") : tr("Program");
    case Switches:
        return countText(task.switches);
    case RunTime:
        return qt(formatDuration(task.runNs));
    default:
        return qt(formatShare(shareOf(task)));
    }
}

QVariant TaskModel::cell(const TaskUsage& task, int column, int role) const {
    if (role == SortRole && column != Name && column != Kind) {
        const auto figure = column == Switches ? task.switches : task.runNs;
        return static_cast<qulonglong>(column == ProcessId ? task.pid : figure);
    }
    if (role == Qt::DisplayRole || role == SortRole) {
        return text(task, column);
    }
    if (role == Qt::ToolTipRole && task.tid != 0) {
        return plainToolTip(tr("%1, thread %2 of process %3\nInterrupted for %4")
                                .arg(qt(task.name), QString::number(task.tid),
                                     QString::number(task.pid),
                                     qt(formatDuration(task.interruptedNs))));
    }
    if (role == ShareRole && column == Share) {
        return shareOf(task);
    }
    if (role == BarColorRole) {
        return task.workload ? theme::workload : theme::otherTasks;
    }
    return {};
}

} // namespace coreshield
