#include "gui/models/trace_models.h"

#include "gui/style/format.h"
#include "gui/style/theme.h"

namespace coreshield {
namespace {

constexpr const char* widestLength = "99.9 ms";
constexpr const char* widestMoment = "00:00:00.000000";

Cell momentCell(const TraceFormatter& formatter, std::uint64_t momentNs) {
    return {.text = qt(formatter.moment(momentNs)), .order = static_cast<qulonglong>(momentNs)};
}

} // namespace

CauseModel::CauseModel()
    : RowModel(
          {{tr("Cause"), tr("The task, device, timer or kind of interrupt")},
           {tr("Count"), tr("The interruptions that it had a part in"), true, "999,999"},
           {tr("Total"), tr("Its own time in all of them"), true, widestLength, tr("Total (ns)")},
           {tr("p50"), tr("In half of them it took no more"), true, widestLength, tr("p50 (ns)")},
           {tr("p99"), tr("In 99 of 100 it took no more"), true, widestLength, tr("p99 (ns)")},
           {tr("p99.9"), tr("In 999 of 1,000 it took no more"), true, widestLength,
            tr("p99.9 (ns)")},
           {tr("Max"), tr("The most that it took in one"), true, widestLength, tr("Max (ns)")}}) {}

void CauseModel::show(const Interruptions& interruptions) {
    totalNs_ = interruptions.lengths.totalNs;
    RowModel::show(interruptions.causes);
}

Cell CauseModel::cell(const CauseTally& tally, int column) const {
    const Histogram& lengths = tally.lengths;
    if (column <= Count) {
        return column == Name ? Cell{qt(tally.cause.label())} : countCell(lengths.count);
    }
    return durationCell(
        std::array{lengths.totalNs, lengths.p50Ns, lengths.p99Ns, lengths.p999Ns, lengths.maxNs}.at(
            static_cast<std::size_t>(column - Total)));
}

QVariant CauseModel::extra(const CauseTally& tally, int column, int role) const {
    if (role == Qt::ToolTipRole) {
        return plainToolTip(qt(tally.cause.label()));
    }
    if (role == ShareRole && column == Total && totalNs_ > 0) {
        return static_cast<double>(tally.lengths.totalNs) / static_cast<double>(totalNs_);
    }
    return role == BarColorRole ? QVariant(theme::colorOf(tally.cause.kind)) : QVariant();
}

InterruptionModel::InterruptionModel(const TraceFormatter& formatter)
    : RowModel({{tr("Main cause"), tr("What took most of it")},
                {tr("Began"), tr("The time of day"), true, widestMoment},
                {tr("CPU"), tr("Where it happened"), true, "999"},
                {tr("Length"), tr("How long the workload could run, and did not"), true,
                 widestLength, tr("Length (ns)")}}),
      formatter_(formatter) {}

Cell InterruptionModel::cell(const Interruption& record, int column) const {
    switch (column) {
    case MainCause:
        return {qt(record.mainCause().label())};
    case When:
        return momentCell(formatter_, record.startNs);
    case OnCpu:
        return {QString::number(record.cpu), record.cpu};
    default:
        return durationCell(record.lengthNs);
    }
}

MissModel::MissModel(const TraceFormatter& formatter)
    : RowModel({{tr("Main cause"), tr("What took most of the cycle")},
                {tr("Thread"), tr("The thread that was late"), false, "data-loop.000"},
                {tr("Due"), tr("When it should have woken"), true, widestMoment},
                {tr("Length"), tr("From then until it slept again"), true, widestLength,
                 tr("Length (ns)")}}),
      formatter_(formatter) {}

Cell MissModel::cell(const Miss& miss, int column) const {
    switch (column) {
    case MainCause:
        return {qt(miss.mainPart().label())};
    case Thread:
        return {qt(miss.thread.name)};
    case When:
        return momentCell(formatter_, miss.startNs);
    default:
        return durationCell(miss.lengthNs);
    }
}

StartModel::StartModel(const TraceFormatter& formatter)
    : RowModel({{tr("Program"), tr("The file that was run")},
                {tr("User"), tr("Who runs it"), false, "www-data"},
                {tr("Parent"), tr("The process that started it"), false, "systemd (4194304)"},
                {tr("PID"), tr("Its process ID"), true, "4194304"},
                {tr("Started"), tr("The time of day"), true, widestMoment}}),
      formatter_(formatter) {}

void StartModel::show(const std::vector<ProgramStart>& starts) {
    for (const ProgramStart& start : starts) {
        if (const auto uid = start.actor.uid; !users_.contains(uid)) {
            users_[uid] = uid ? qt(formatter_.user(*uid)) : QString();
        }
    }
    RowModel::show(starts);
}

Cell StartModel::cell(const ProgramStart& start, int column) const {
    const Actor& actor = start.actor;
    switch (column) {
    case File:
        return {qt(actor.executable.empty() ? actor.name : actor.executable)};
    case When:
        return momentCell(formatter_, start.monotonicNs);
    case ProcessId:
        return {QString::number(actor.pid), actor.pid};
    case User:
        return {users_.at(actor.uid)};
    default:
        return {QStringLiteral("%1 (%2)").arg(qt(start.parentName), QString::number(actor.parent))};
    }
}

QVariant StartModel::extra(const ProgramStart& start, int /*column*/, int role) const {
    return role == Qt::ToolTipRole ? QVariant(plainToolTip(qt(formatter_.details(start.actor))))
                                   : QVariant();
}

} // namespace coreshield
