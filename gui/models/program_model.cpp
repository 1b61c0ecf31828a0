#include "gui/models/program_model.h"

#include "gui/widgets/theme.h"
#include "gui/wording.h"

#include <cmath>

namespace coreshield {

ProgramModel::ProgramModel(QObject* parent)
    : RowModel({{tr("Program"), tr("Its name")},
                {tr("User"), tr("Who runs it"), false, "www-data"},
                {tr("CPUs"), tr("Where its first thread may run"), false, "0-15,32"},
                {tr("PID"), tr("Its process ID"), true, "4194304"},
                {tr("Threads"), tr("How many it has"), true, "999"},
                {tr("Load"), tr("100% is one CPU's time"), true, "1600%__", tr("Load (CPUs)")}},
               parent) {}

Cell ProgramModel::cell(const Program& program, int column) const {
    switch (column) {
    case Name:
        return {qt(program.stat.name)};
    case User:
        return {qt(program.user)};
    case Cpus:
        return {qt(program.cpus.toString())};
    case ProcessId:
        return {QString::number(program.pid), program.pid};
    case Threads:
        return {countText(program.stat.threads), program.stat.threads};
    default:
        return {program.load ? tr("%1%").arg(std::lround(*program.load * 100)) : noFigure(),
                program.load.value_or(0)};
    }
}

QVariant ProgramModel::extra(const Program& program, int column, int role) const {
    if (role == ShareRole && column == Load) {
        return program.load.value_or(0);
    }
    if (role == BarColorRole) {
        return theme::otherTasks;
    }
    return role == Qt::ToolTipRole ? plainToolTip(cell(program, column).text) : QVariant();
}

} // namespace coreshield
