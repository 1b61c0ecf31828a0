// The tables of the Interruptions page.
#pragma once

#include "gui/models/row_model.h"
#include "model/miss.h"
#include "model/starts.h"
#include "model/trace_formatter.h"

namespace coreshield {

class CauseModel : public RowModel<CauseTally, Cause> {
    Q_OBJECT

public:
    enum ColumnIndex { Name, Count, Total, P50, P99, P999, Max };

    CauseModel();

    void show(const Interruptions& interruptions);

private:
    Cause keyOf(const CauseTally& tally) const override { return tally.cause; }
    Cell cell(const CauseTally& tally, int column) const override;
    QVariant extra(const CauseTally& tally, int column, int role) const override;

    std::uint64_t totalNs_ = 0;
};

class InterruptionModel : public RowModel<Interruption, std::pair<std::uint64_t, Cpu>> {
    Q_OBJECT

public:
    enum ColumnIndex { MainCause, When, OnCpu, Length };

    explicit InterruptionModel(const TraceFormatter& formatter);

private:
    std::pair<std::uint64_t, Cpu> keyOf(const Interruption& record) const override {
        return {record.startNs, record.cpu};
    }
    Cell cell(const Interruption& record, int column) const override;

    const TraceFormatter& formatter_;
};

class MissModel : public RowModel<Miss, std::pair<std::uint64_t, Pid>> {
    Q_OBJECT

public:
    enum ColumnIndex { MainCause, Thread, When, Length };

    explicit MissModel(const TraceFormatter& formatter);

private:
    std::pair<std::uint64_t, Pid> keyOf(const Miss& miss) const override {
        return {miss.startNs, miss.thread.tid};
    }
    Cell cell(const Miss& miss, int column) const override;

    const TraceFormatter& formatter_;
};

class StartModel : public RowModel<ProgramStart, std::pair<std::uint64_t, Pid>> {
    Q_OBJECT

public:
    enum ColumnIndex { File, User, Parent, ProcessId, When };

    explicit StartModel(const TraceFormatter& formatter);

    void show(const std::vector<ProgramStart>& starts);

private:
    std::pair<std::uint64_t, Pid> keyOf(const ProgramStart& start) const override {
        return {start.monotonicNs, start.actor.pid};
    }
    Cell cell(const ProgramStart& start, int column) const override;
    QVariant extra(const ProgramStart& start, int column, int role) const override;

    const TraceFormatter& formatter_;
    std::map<std::optional<Uid>, QString> users_;
};

} // namespace coreshield
