// The tables of the Hypervisor page.
#pragma once

#include "common/sample.h"
#include "common/vms/virtual_machine.h"
#include "gui/models/row_model.h"

namespace coreshield {

struct TripRow {
    /// The first two pass between this machine and its own hypervisor.
    enum class Kind { Interrupt, OwnHypercall, Exit, Hypercall, Return };

    Kind kind = Kind::Interrupt;
    QString who;
    Pid tid = 0;
    Trips trips;
};

class TripModel : public RowModel<TripRow, std::tuple<TripRow::Kind, Pid, std::string>> {
    Q_OBJECT

public:
    enum ColumnIndex { Name, Kind, Count, Mean, Longest };

    explicit TripModel(QObject* parent = nullptr);

    void show(const CpuSample& total);

private:
    std::tuple<TripRow::Kind, Pid, std::string> keyOf(const TripRow& row) const override {
        return {row.kind, row.tid, row.trips.name};
    }
    Cell cell(const TripRow& row, int column) const override;
    QVariant extra(const TripRow& row, int column, int role) const override;
};

class VmModel : public RowModel<VirtualMachine, Pid> {
    Q_OBJECT

public:
    enum ColumnIndex { Name, Cpus, ProcessId, Vcpus };

    explicit VmModel(QObject* parent = nullptr);

    void show(const std::vector<VirtualMachine>& machines) { setRows(machines); }

private:
    Pid keyOf(const VirtualMachine& vm) const override { return vm.pid; }
    Cell cell(const VirtualMachine& vm, int column) const override;
    QVariant extra(const VirtualMachine& vm, int column, int role) const override;
};

} // namespace coreshield
