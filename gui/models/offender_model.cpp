#include "gui/models/offender_model.h"

#include "gui/style/format.h"
#include "gui/style/theme.h"
#include "model/losses.h"

namespace coreshield {
namespace {

Offender::Kind kindOf(const TaskUsage& task) {
    if (task.workload || task.tid == 0) {
        return task.workload ? Offender::Kind::Workload : Offender::Kind::Others;
    }
    return task.kernel ? Offender::Kind::Kernel : Offender::Kind::Program;
}

} // namespace

OffenderModel::OffenderModel()
    : RowModel(
          {{tr("Name"), tr("The thread, the device or the kind of interrupt")},
           {tr("Kind"), tr("Your workload, another program, a kernel thread or an interrupt"),
            false, tr("Workload")},
           {tr("PID"), tr("The process that a thread belongs to"), true, "4194304"},
           {tr("Count"), tr("How often a thread left the CPU, or an interrupt came"), true,
            "999,999"},
           {tr("Time"), tr("Without the interrupts inside it"), true, "99.9 ms", tr("Time (ns)")},
           {tr("Share"), tr("Of the selected CPUs' time"), true, "100.00%_",
            tr("Share (0 to 1)")}}) {}

void OffenderModel::show(const CpuSample& total) {
    intervalNs_ = total.time ? total.time->totalNs() : total.intervalNs;
    hasTimes_ = total.time && intervalNs_ > 0;
    std::vector<Offender> all;
    all.reserve(total.tasks.size() + total.hardSources.size() + total.softSources.size());
    for (const TaskUsage& task : total.tasks) {
        const VcpuUsage* vcpu = total.vcpuRunBy(task);
        all.push_back({kindOf(task),
                       vcpu != nullptr ? qt(vcpu->label()) : taskText(task),
                       {},
                       {task.pid, task.tid},
                       task.switches,
                       task.runNs});
        if (!task.workload && task.tid != 0) {
            all.back().cause = {task.kernel ? CauseKind::KernelThread : CauseKind::Task, task.name};
        }
    }
    for (const auto& [kind, sources] : {std::pair(Offender::Kind::HardIrq, &total.hardSources),
                                        std::pair(Offender::Kind::SoftIrq, &total.softSources)}) {
        for (const InterruptUsage& source : *sources) {
            // The blank tells the row of other sources from that of other tasks.
            all.push_back(
                {kind, interruptText(source), qt(source.name) + u' ', {}, source.count, source.ns});
            if (!source.name.empty()) {
                all.back().cause = causeOfRow(kind == Offender::Kind::HardIrq ? CauseKind::HardIrq
                                                                              : CauseKind::SoftIrq,
                                              source, total);
            }
        }
    }
    if (const std::uint64_t ns = total.offlineNs.value_or(0); ns > 0) {
        all.push_back(
            {.kind = Offender::Kind::Offline, .name = tr("(offline)"), .source = "-", .ns = ns});
    }
    RowModel::show(all);
}

std::tuple<bool, QString, Pid, Pid> OffenderModel::keyOf(const Offender& offender) const {
    return {offender.kind == Offender::Kind::SoftIrq, offender.source, offender.task.pid,
            offender.task.tid};
}

double OffenderModel::shareOf(const Offender& offender) const {
    return intervalNs_ == 0 ? 0
                            : static_cast<double>(offender.ns) / static_cast<double>(intervalNs_);
}

Cell OffenderModel::cell(const Offender& offender, int column) const {
    switch (column) {
    case Name:
        return {offender.name};
    case Kind:
        return {QStringList{tr("Workload"), tr("Program"), tr("Kernel"), tr("Tasks"),
                            tr("Hard IRQ"), tr("Soft IRQ"), tr("Offline")}
                    .at(static_cast<int>(offender.kind))};
    case ProcessId:
        return offender.task.pid == 0 ? Cell{.order = Pid{0}}
                                      : Cell{QString::number(offender.task.pid), offender.task.pid};
    case Count:
        return offender.kind == Offender::Kind::Offline ? Cell{.value = 0ULL}
                                                        : countCell(offender.count);
    default:
        if ((!hasTimes_ && offender.kind != Offender::Kind::Offline) ||
            (offender.ns == 0 && offender.kind == Offender::Kind::HardIrq)) {
            return {.text = noFigure(), .order = static_cast<qulonglong>(offender.count)};
        }
        return column == Time ? durationCell(offender.ns)
                              : Cell{shareText(shareOf(offender)), shareOf(offender)};
    }
}

QVariant OffenderModel::extra(const Offender& offender, int column, int role) const {
    if (role == Qt::ToolTipRole && offender.task.tid != 0) {
        return plainToolTip(tr("%1, thread %2 of process %3")
                                .arg(offender.name, QString::number(offender.task.tid),
                                     QString::number(offender.task.pid)));
    }
    if (role == Qt::ToolTipRole && offender.source.size() > 1) {
        const QString file =
            offender.kind == Offender::Kind::HardIrq ? "/proc/interrupts" : "/proc/softirqs";
        return plainToolTip(
            tr("%1, row %2 of %3").arg(offender.name, offender.source.trimmed(), file));
    }
    if (role == ShareRole && column == Share) {
        return shareOf(offender);
    }
    if (role == BarColorRole) {
        const std::array colors{theme::workload,   theme::otherTasks, theme::otherTasks,
                                theme::otherTasks, theme::hardIrqs,   theme::softIrqs,
                                theme::offline};
        return colors.at(static_cast<std::size_t>(offender.kind));
    }
    return {};
}

} // namespace coreshield
