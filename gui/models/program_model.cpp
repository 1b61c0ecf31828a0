#include "gui/models/program_model.h"

#include "gui/style/format.h"
#include "gui/style/theme.h"

#include <cmath>

namespace coreshield {
namespace {

std::optional<double> loadOf(const ProgramGroup& group) {
    std::optional<double> sum;
    for (const Program& each : group.members) {
        sum = each.load ? sum.value_or(0) + *each.load : sum;
    }
    return sum;
}

QString membersText(const ProgramGroup& group) {
    QStringList members;
    for (const Program& each : group.members) {
        members << qt(taskLabel(each.stat.name, {each.pid}));
    }
    return members.join(u", ");
}

} // namespace

std::vector<ProgramGroup> ProgramGroup::of(const std::vector<Program>& programs, bool byTenant) {
    std::vector<ProgramGroup> groups;
    for (const Program& program : programs) {
        const auto tenant = byTenant ? program.tenant : std::nullopt;
        const auto group =
            tenant ? std::ranges::find(groups, tenant, &ProgramGroup::tenant) : groups.end();
        (group != groups.end() ? *group : groups.emplace_back(ProgramGroup{tenant}))
            .members.push_back(program);
    }
    for (ProgramGroup& group : groups) {
        std::ranges::stable_sort(group.members, {},
                                 [](const Program& each) { return each.stat.startTicks; });
    }
    return groups;
}

QString ProgramGroup::name() const {
    if (!tenant || tenant->name.starts_with("app-")) {
        return qt(first().stat.name);
    }
    return tenant->kind == WorkloadName::Kind::Container
               ? tr("%1 in %2").arg(qt(first().stat.name), qt(tenant->name).left(12))
               : qt(tenant->name);
}

QString ProgramGroup::kind() const {
    if (!tenant) {
        return tr("Process");
    }
    if (tenant->kind == WorkloadName::Kind::Unit) {
        return tenant->name.starts_with("app-") ? tr("App") : tr("Service");
    }
    return tenant->kind == WorkloadName::Kind::Vm ? tr("VM") : tr("Container");
}

ProgramModel::ProgramModel()
    : RowModel({{tr("Program"), tr("Its name")},
                {tr("Kind"), tr("An app, a service, a container, a VM or a single process"), false,
                 tr("Container")},
                {tr("User"), tr("Who runs it"), false, "www-data"},
                {tr("CPUs"), tr("Where its first thread may run"), false, "0-15,32"},
                {tr("PID"), tr("Its first process, and how many more it has"), true, "4194304 +9"},
                {tr("Load"), tr("100% is one CPU's time"), true, "1600%__", tr("Load (CPUs)")}}) {}

Cell ProgramModel::cell(const ProgramGroup& group, int column) const {
    const Program& first = group.first();
    switch (column) {
    case Name:
        return {group.name()};
    case Kind:
        return {group.kind()};
    case User:
        return {qt(first.user)};
    case Cpus:
        return {qt(first.cpus.toString())};
    case ProcessId:
        return {group.members.size() == 1
                    ? QString::number(first.pid)
                    : tr("%1 +%2").arg(first.pid).arg(group.members.size() - 1),
                first.pid};
    default:
        const auto load = loadOf(group);
        return {load ? tr("%1%").arg(std::lround(*load * 100)) : noFigure(), load.value_or(0)};
    }
}

QVariant ProgramModel::extra(const ProgramGroup& group, int column, int role) const {
    if (role == ShareRole && column == Load) {
        return loadOf(group).value_or(0);
    }
    if (role == BarColorRole) {
        return theme::otherTasks;
    }
    if (role == SearchRole && group.tenant) {
        return QString(qt(group.tenant->name) + u' ' + membersText(group));
    }
    if (role == Qt::ToolTipRole && column == Name && group.tenant) {
        return plainToolTip(qt(group.tenant->name) + u'\n' + membersText(group).left(400));
    }
    return role == Qt::ToolTipRole ? plainToolTip(cell(group, column).text) : QVariant();
}

} // namespace coreshield
