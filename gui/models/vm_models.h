// The tables of the Hypervisor page.
#pragma once

#include "gui/models/row_model.h"
#include "model/sample.h"
#include "system/virtual_machine.h"

namespace coreshield {

struct ExitRow {
    /// The first two pass between this machine and its own hypervisor.
    enum class Kind { Interrupt, OwnHypercall, Exit, Hypercall, Return };

    Kind kind = Kind::Interrupt;
    QString who;
    Pid tid = 0;
    ExitStats stats;
};

class ExitModel : public RowModel<ExitRow, std::tuple<ExitRow::Kind, Pid, std::string>> {
    Q_OBJECT

public:
    enum ColumnIndex { Name, Kind, Count, Mean, Longest };

    ExitModel();

    void show(const CpuSample& total);

private:
    std::tuple<ExitRow::Kind, Pid, std::string> keyOf(const ExitRow& row) const override {
        return {row.kind, row.tid, row.stats.name};
    }
    Cell cell(const ExitRow& row, int column) const override;
    QVariant extra(const ExitRow& row, int column, int role) const override;
};

class VmModel : public RowModel<VirtualMachine, Pid> {
    Q_OBJECT

public:
    enum ColumnIndex { Name, Cpus, ProcessId, Vcpus };

    VmModel();

private:
    Pid keyOf(const VirtualMachine& vm) const override { return vm.pid; }
    Cell cell(const VirtualMachine& vm, int column) const override;
    QVariant extra(const VirtualMachine& vm, int column, int role) const override;
};

} // namespace coreshield
