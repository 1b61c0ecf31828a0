#include "gui/models/vm_models.h"

#include "gui/style/format.h"

namespace coreshield {

ExitModel::ExitModel()
    : RowModel({{tr("Reason"), tr("As the kernel names it, and the vCPU that it is of")},
                {tr("Kind"),
                 tr("A guest's hypercalls, and its returns to user space, lie inside its exits"),
                 false, tr("Hypercall")},
                {tr("Count"), tr("How often it came"), true, "999,999"},
                {tr("Mean"),
                 tr("An exit lasts until the guest runs again, so a halt includes its sleep"), true,
                 "99.9 ms", tr("Mean (ns)")},
                {tr("Longest"), tr("Known for the exits of KVM's guests"), true, "99.9 ms",
                 tr("Longest (ns)")}}) {}

void ExitModel::show(const CpuSample& total) {
    using enum ExitRow::Kind;
    std::vector<ExitRow> all;
    for (const InterruptUsage& source : total.hardSources) {
        if (source.isHypervisors()) {
            all.push_back(
                {Interrupt, interruptText(source), 0, {source.name, source.count, source.ns}});
        }
    }
    for (const InterruptUsage& call : total.hypercalls) {
        all.push_back({OwnHypercall, tr("this machine"), 0, {call.name, call.count, call.ns}});
    }
    for (const VcpuUsage& vcpu : total.vcpus) {
        for (const auto& [kind, list] :
             {std::pair(Exit, &vcpu.exits), std::pair(Hypercall, &vcpu.hypercalls),
              std::pair(Return, &vcpu.returns)}) {
            for (const ExitStats& stats : *list) {
                all.push_back({kind, qt(vcpu.label()), vcpu.tid, stats});
            }
        }
    }
    RowModel::show(all);
}

Cell ExitModel::cell(const ExitRow& row, int column) const {
    const ExitStats& stats = row.stats;
    switch (column) {
    case Name:
        return {tr("%1, %2").arg(exitText(stats), row.who)};
    case Kind:
        return {
            QStringList{tr("Interrupt"), tr("Hypercall"), tr("Exit"), tr("Hypercall"), tr("Return")}
                .at(static_cast<int>(row.kind))};
    case Count:
        return countCell(stats.count);
    default:
        const qulonglong ns =
            column == Mean ? stats.ns / std::max<std::uint64_t>(stats.count, 1) : stats.worstNs;
        return ns == 0 ? Cell{.text = noFigure(), .order = ns} : durationCell(ns);
    }
}

QVariant ExitModel::extra(const ExitRow& row, int /*column*/, int role) const {
    if (role != Qt::ToolTipRole) {
        return {};
    }
    const QString name = cell(row, Name).text;
    return plainToolTip(row.tid == 0 ? name
                                     : tr("%1, thread %2").arg(name, QString::number(row.tid)));
}

VmModel::VmModel()
    : RowModel({{tr("VM"), tr("Its name under libvirt or Proxmox, or else its program's")},
                {tr("CPUs"), tr("Where its vCPUs may run"), false, "0-15,32"},
                {tr("PID"), tr("Its process ID"), true, "4194304"},
                {tr("vCPUs"), tr("How many it has"), true, "999"}}) {}

Cell VmModel::cell(const VirtualMachine& vm, int column) const {
    switch (column) {
    case Name:
        return {qt(vm.name)};
    case ProcessId:
        return {QString::number(vm.pid), vm.pid};
    case Vcpus:
        return {countText(vm.vcpus.size()), static_cast<qulonglong>(vm.vcpus.size())};
    default:
        CpuSet cpus;
        for (const Vcpu& vcpu : vm.vcpus) {
            cpus = cpus | vcpu.cpus;
        }
        return {qt(cpus.toString())};
    }
}

QVariant VmModel::extra(const VirtualMachine& vm, int /*column*/, int role) const {
    if (role != Qt::ToolTipRole) {
        return {};
    }
    QStringList lines{qt(vm.name)};
    for (const Vcpu& vcpu : vm.vcpus) {
        lines << tr("vCPU %1: thread %2, on %3")
                     .arg(QString::number(vcpu.index), QString::number(vcpu.tid),
                          cpusText(vcpu.cpus));
    }
    return plainToolTip(lines.join(u'\n'));
}

} // namespace coreshield
