#include "gui/models/intruder_model.h"

#include "gui/wording.h"

#include <QDateTime>

namespace coreshield {

IntruderModel::IntruderModel(QObject* parent)
    : RowModel({{tr("Program"), tr("Who made the request")},
                {tr("Outcome"), tr("Refused: the request failed. Trimmed: it got the other CPUs "
                                   "that it named. Evicted: it was there, and was moved off. "
                                   "Redirected: it was given the other CPUs instead.")},
                {tr("Asked for"), tr("The CPUs that it named")},
                {tr("PID"), tr("Its process ID"), true},
                {tr("From CPU"), tr("Where it was running at the time"), true},
                {tr("Count"), tr("How often this happened"), true},
                {tr("Last"), tr("When it last happened"), true}},
               parent) {}

void IntruderModel::apply(const IntruderReport& report) {
    std::map<std::uint64_t, Intruder> byId;
    for (const Intruder& row : report.complete ? report.intruders : rows()) {
        byId[row.id] = row;
    }
    for (const Intruder& row : report.intruders) {
        byId[row.id] = row;
    }
    std::vector<Intruder> wanted;
    wanted.reserve(byId.size());
    for (auto& each : byId) {
        wanted.push_back(std::move(each.second));
    }
    std::ranges::sort(wanted, std::greater{}, &Intruder::lastUnixMs); // The helper drops the same.
    wanted.resize(std::min(wanted.size(), IntruderReport::maxRows));
    setRows(wanted);
}

QString IntruderModel::text(const Intruder& intruder, int column) {
    switch (column) {
    case Name:
        return qt(intruder.name);
    case ProcessId:
        return QString::number(intruder.pid);
    case Result:
        return QStringList{tr("Refused"), tr("Trimmed"), tr("Evicted"), tr("Redirected")}.at(
            static_cast<int>(intruder.outcome));
    case Asked:
        return qt(intruder.asked.toString());
    case FromCpu:
        return QString::number(intruder.onCpu);
    case Count:
        return countText(intruder.count);
    default:
        return QDateTime::fromMSecsSinceEpoch(static_cast<qint64>(intruder.lastUnixMs))
            .toString(QStringLiteral("HH:mm:ss"));
    }
}

QString IntruderModel::details(const Intruder& intruder) {
    QStringList lines{qt(intruder.executable.empty() ? intruder.name : intruder.executable),
                      tr("User ID: %1").arg(intruder.uid)};
    if (!intruder.unit.empty()) {
        lines << tr("Unit: %1").arg(qt(intruder.unit));
    }
    if (intruder.targetPid != 0 && intruder.targetPid != intruder.pid) {
        lines << tr("Asked for: %1 (PID %2)")
                     .arg(qt(intruder.targetName), QString::number(intruder.targetPid));
    }
    if (!intruder.granted.empty()) {
        lines << tr("Left with: %1").arg(cpusText(intruder.granted));
    }
    return lines.join(u'\n');
}

QVariant IntruderModel::cell(const Intruder& intruder, int column, int role) const {
    if (role == SortRole) {
        switch (column) {
        case ProcessId:
            return intruder.pid;
        case FromCpu:
            return intruder.onCpu;
        case Count:
            return static_cast<qulonglong>(intruder.count);
        case Last:
            return static_cast<qulonglong>(intruder.lastUnixMs);
        default:
            return text(intruder, column);
        }
    }
    if (role == Qt::ToolTipRole) {
        return plainToolTip(details(intruder));
    }
    return role == Qt::DisplayRole ? text(intruder, column) : QVariant();
}

} // namespace coreshield
