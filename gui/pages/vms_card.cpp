#include "gui/pages/vms_card.h"

#include "common/clock.h"
#include "gui/actions.h"
#include "gui/models/vm_models.h"
#include "gui/widgets/theme.h"
#include "gui/wording.h"

#include <QPushButton>

namespace coreshield {

VmsCard::VmsCard(Session& session, Actions& actions, VmModel* model)
    : TableCard(tr("VMs on this machine"), "vms", model, -1), session_(session), model_(model),
      put_(theme::button("put-vm", {},
                         tr("Gives each of its vCPUs one of the selected CPUs. The VM leaves its "
                            "cgroup, and with it any limits set there."))) {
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
    theme::setAvailable(*put_, selectedRow() >= 0 &&
                                   session_.activity() == Session::Activity::None &&
                                   session_.obstacle().isEmpty());
    if (monotonicNs() >= nextListNs_) {
        list();
    }
}

/// It reads the name of every thread, so it rests for at least twenty times as long as that took.
void VmsCard::list() {
    static constexpr std::uint64_t leastRestNs = 2'000'000'000;
    nextListNs_ = UINT64_MAX;
    thread_ = std::jthread([this, status = session_.status(), startNs = monotonicNs()] {
        const auto show = [this, startNs,
                           found = attempt([&] { return VirtualMachine::all(status); })] {
            nextListNs_ = monotonicNs() + std::max(leastRestNs, 20 * (monotonicNs() - startNs));
            model_->show(found.error() == nullptr ? found.value() : std::vector<VirtualMachine>{});
            setPlaceholder(tr("No thread is named as a vCPU. See \"core-shieldctl vms\"."));
        };
        QMetaObject::invokeMethod(this, show, Qt::QueuedConnection);
    });
}

} // namespace coreshield
