#include "gui/models/protection_summary.h"

#include "base/fields.h"
#include "gui/style/format.h"
#include "system/kernel.h"

namespace coreshield {

QStringList ProtectionSummary::readBack(const Preview& plan) {
    QStringList lines{tr("Took %1 away from all other programs.").arg(cpusText(plan.cpus))};
    QStringList evicted;
    for (const PinnedTask& task : plan.pinnedTasks) {
        const auto mask = kernel().affinityOf(task.tid != 0 ? task.tid : task.pid);
        if (mask && !mask->intersects(plan.cpus)) {
            evicted << qt(task.name);
        }
    }
    if (!evicted.isEmpty()) {
        lines << tr("Moved off what was pinned there: %1.").arg(listText(evicted, 5));
    }
    int irqs = 0;
    QStringList settings;
    for (const auto& [knob, from, to] : plan.settings) {
        const auto now = knob.read();
        if (now && now != from && knob.kind == Knob::Kind::Irq) {
            ++irqs;
        } else if (now && now != from && knob.kind == Knob::Kind::Online) {
            settings << tr("Took %1 offline.").arg(cpusText(knob.cpus - plan.cpus));
        } else if (now && now != from) {
            settings << tr("Changed %1 from %2 to %3.")
                            .arg(qt(knob.label), qt(from), now->empty() ? tr("none") : qt(*now));
        }
    }
    if (irqs > 0) {
        lines << tr("Moved %n IRQ(s) to other CPUs.", nullptr, irqs);
    }
    return lines + settings;
}

std::vector<Note> ProtectionSummary::plannedChanges(const Preview& plan) {
    std::vector<Note> changes = plan.changes;
    std::erase_if(changes, [](const Note& change) { return change.id == nameOf(Knob::Kind::Irq); });
    std::map<std::pair<std::string, std::string>, QStringList> moves;
    for (const auto& [knob, from, to] : plan.settings) {
        if (knob.kind == Knob::Kind::Irq) {
            moves[{from, to}] << qt(knob.label);
        }
    }
    for (const auto& [move, irqs] : moves) {
        const QString summary =
            tr("Move %n IRQ(s) from %1 to %2.", nullptr, static_cast<int>(irqs.size()))
                .arg(cpusText(CpuSet::fromKernel(move.first)),
                     cpusText(CpuSet::fromKernel(move.second)));
        changes.push_back({"irq", summary.toStdString(), irqs.join(u", ").toStdString()});
    }
    return changes;
}

} // namespace coreshield
