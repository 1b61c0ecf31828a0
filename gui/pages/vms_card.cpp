#include "gui/pages/vms_card.h"

#include "base/clock.h"
#include "gui/models/vm_models.h"
#include "gui/session/actions.h"
#include "gui/style/theme.h"

#include <QPushButton>

namespace coreshield {
namespace {

std::vector<Pid> admittedIn(const Status& status) {
    std::vector<Pid> pids;
    for (const ProtectionStatus& protection : status.protections) {
        std::ranges::transform(protection.admitted, std::back_inserter(pids),
                               &AdmittedProcess::pid);
    }
    return pids;
}

} // namespace

VmsCard::VmsCard(Session& session, Actions& actions, VmModel* model)
    : TableCard(tr("VMs on this machine"), "vms", model, -1), session_(session), model_(model),
      put_(theme::button("put-vm", {}, tr("Gives each of its vCPUs one of the selected CPUs."))) {
    header().addWidget(put_);
    setPlaceholder(tr("Looking for VMs…"));
    connect(this, &TableCard::selectionChanged, this, &VmsCard::refresh);
    connect(this, &TableCard::activated, put_, &QPushButton::click);
    connect(put_, &QPushButton::clicked, this, [this, &actions] {
        if (selectedRow() >= 0) {
            actions.putVm(model_->rowAt(selectedRow()));
        }
    });
}

void VmsCard::refresh() {
    const bool isOpen = !session_.status().cpus.includes(session_.selection());
    put_->setText(isOpen ? tr("Protect and ad&mit") : tr("Ad&mit its vCPUs"));
    theme::setAvailable(*put_, selectedRow() >= 0 && session_.canProtect());
    // Admission changes where a VM's vCPUs may run.
    if (!isListing_ &&
        (monotonicNs() >= nextListNs_ || admittedIn(session_.status()) != admittedWhenListed_)) {
        list();
    }
}

/// It reads the name of every thread, so it rests for twenty times the CPU time that this took.
void VmsCard::list() {
    static constexpr std::uint64_t leastRestNs = 2'000'000'000;
    isListing_ = true;
    admittedWhenListed_ = admittedIn(session_.status());
    thread_ = std::jthread([this] {
        const auto found = attempt(VirtualMachine::all);
        const auto show = [this, found, costNs = threadCpuNs()] {
            isListing_ = false;
            nextListNs_ = monotonicNs() + std::max(leastRestNs, 20 * costNs);
            model_->show(found.valueOr({}));
            setPlaceholder(tr("No thread is named as a vCPU. See \"core-shieldctl vms\"."));
        };
        QMetaObject::invokeMethod(this, show, Qt::QueuedConnection);
    });
}

} // namespace coreshield
