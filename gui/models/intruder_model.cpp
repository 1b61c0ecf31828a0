#include "gui/models/intruder_model.h"

#include "gui/style/format.h"

#include <QDateTime>

namespace coreshield {

IntruderModel::IntruderModel(std::function<std::string(Uid)> nameOfUser)
    : RowModel(
          {{tr("Program"), tr("Who made the request")},
           {tr("Outcome"), tr("What became of the request"), false, tr("Redirected")},
           {tr("CPUs"), tr("Those that it asked for last, or was pinned to"), false, "0-15,32-47"},
           {tr("User"), tr("Who runs it"), false, "www-data"},
           {tr("Unit"), tr("Its systemd service or scope"), false, "pipewire-pulse.service"},
           {tr("PID"), tr("Its process ID, and how many more processes tried"), true, "4194304 +9"},
           {tr("Count"), tr("How often this happened"), true, "9,999,999"},
           {tr("Last"), tr("When it last happened"), true, "00:00:00"}}),
      nameOfUser_(std::move(nameOfUser)) {}

void IntruderModel::show(std::vector<Intruder> intruders, bool grouped) {
    std::ranges::stable_sort(intruders, std::greater{}, &Intruder::lastAttempt);
    std::map<QString, std::size_t> places;
    std::vector<IntruderGroup> groups;
    for (Intruder& intruder : intruders) {
        const QString key = grouped ? groupOf(intruder) : QString::number(intruder.id);
        const auto [place, isNew] = places.try_emplace(key, groups.size());
        if (isNew) {
            groups.push_back({.key = key});
        }
        if (!users_.contains(intruder.uid)) {
            users_[intruder.uid] = qt(nameOfUser_(intruder.uid));
        }
        IntruderGroup& group = groups[place->second];
        group.count += intruder.count;
        group.members.push_back(std::move(intruder));
    }
    RowModel::show(groups);
}

/// An evicted process can have ended before its file was read, so that is no part of it.
QString IntruderModel::groupOf(const Intruder& intruder) {
    return QStringLiteral("%1 %2 %3")
        .arg(intruder.uid)
        .arg(static_cast<int>(intruder.outcome))
        .arg(qt(intruder.name));
}

QString IntruderModel::outcomeText(Outcome outcome) {
    return QStringList{tr("Refused"), tr("Trimmed"), tr("Evicted"), tr("Redirected")}.at(
        static_cast<int>(outcome));
}

Cell IntruderModel::cell(const IntruderGroup& group, int column) const {
    const Intruder& latest = group.latest();
    const bool hidden = latest.pid == 0; // By /proc's hidepid.
    switch (column) {
    case Name:
        return {qt(latest.name)};
    case Result:
        return {outcomeText(latest.outcome)};
    case Asked:
        return {qt(latest.asked.toString())};
    case User:
        return {hidden ? noFigure() : users_.value(latest.uid)};
    case Unit:
        return {qt(latest.unit)};
    case ProcessId: {
        const QString more = group.members.size() > 1
                                 ? QStringLiteral(" +%1").arg(group.members.size() - 1)
                                 : QString();
        return {hidden ? noFigure() : QString::number(latest.pid) + more, latest.pid};
    }
    case Count:
        return {countText(group.count), static_cast<qulonglong>(group.count)};
    default: // By the second, or two looping intruders would swap places all the time.
        return {clockText(latest.lastUnixMs),
                QDateTime::fromSecsSinceEpoch(static_cast<qint64>(latest.lastUnixMs / 1000)),
                static_cast<qulonglong>(latest.lastMonotonicNs != 0
                                            ? latest.lastMonotonicNs / 1'000'000'000
                                            : latest.lastUnixMs / 1000)};
    }
}

QVariant IntruderModel::extra(const IntruderGroup& group, int column, int role) const {
    if (role == SearchRole && column == Name) {
        QStringList words;
        for (const Intruder& member : group.members) {
            words << QString::number(member.pid) << qt(member.executable) << qt(member.unit)
                  << qt(member.targetName);
        }
        return words.join(u'\n');
    }
    return role == Qt::ToolTipRole ? plainToolTip(cell(group, column).text) : QVariant();
}

} // namespace coreshield
