#pragma once

#include "helper/ebpf/monitor.h"
#include "helper/ebpf/vm_watcher.h"
#include "helper/protection/journal.h"

namespace coreshield {

/// Names the vCPU threads in samples with their VM, and counts their exits while anyone wants that.
class VmSampler {
public:
    /// Returns whether it has attached the programs, which interrupts every CPU. So would
    /// detaching, and they stay while `protecting`.
    bool configure(const std::vector<Subscription>& subscriptions, bool protecting);
    /// Once for each round of samples.
    void read();
    void addTo(Sample& sample, const Subscription& subscription);

    const std::optional<Note>& whyNoExits() const { return watcher_.whyNot; }

private:
    std::string nameOf(Pid pid);

    Loaded<VmWatcher> watcher_;
    VmWatcher::Reading reading_;
    std::map<Pid, std::string> names_; // Forgotten now and then, as a PID is used again.
    std::uint64_t readings_ = 0;
};

} // namespace coreshield
