#pragma once

#include "gui/widgets/table_card.h"
#include "system/process.h"

#include <thread>
#include <vector>

class QPushButton;

namespace coreshield {

class Actions;
class Session;
class VmModel;

/// The VMs that run on this machine, and the button that gives one the selected CPUs.
class VmsCard : public TableCard {
    Q_OBJECT

public:
    VmsCard(Session& session, Actions& actions, VmModel* model);

    /// Call it while it shows.
    void refresh();

private:
    void list();

    Session& session_;
    VmModel* model_;
    QPushButton* put_;
    bool isListing_ = false;
    std::uint64_t nextListNs_ = 0;
    std::vector<Pid> admittedWhenListed_;
    std::jthread thread_;
};

} // namespace coreshield
