#pragma once

#include "gui/pages/page.h"

class QLabel;
class QPushButton;

namespace coreshield {

class Actions;
class ChartStack;
class TableCard;
class ExitModel;
class VmsCard;

/// What this machine's hypervisor costs the selected CPUs, and what the VMs on them cost.
class HypervisorPage : public Page {
    Q_OBJECT

public:
    /// A recording has no `actions`.
    HypervisorPage(Observation& seen, Actions* actions);

    static bool hasFiguresIn(const Timeline& timeline);

private:
    static ChartStack* makeCharts(Observation& seen);
    QString platformText() const;
    QString exitsText() const;
    void refresh() override;
    void hideEvent(QHideEvent* event) override;

    ChartStack* charts_;
    ExitModel* model_;
    TableCard* table_;
    QLabel* when_;
    QLabel* exitsState_ = nullptr; // These three only if it is live.
    QPushButton* countExits_ = nullptr;
    VmsCard* vms_ = nullptr;
};

} // namespace coreshield
