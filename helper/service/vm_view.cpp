#include "helper/service/vm_view.h"

#include "common/vms/virtual_machine.h"
#include "helper/protection/plans.h"

namespace coreshield {

void VmView::configure(const std::vector<Interest>& interests) {
    CpuSet cpus;
    for (const Interest& interest : interests) {
        cpus = interest.vms ? cpus | interest.cpus : cpus;
    }
    watcher_.keep(!cpus.empty(), {feature::vms, "The exits of VMs cannot be counted",
                                  "It takes KVM on x86, loaded before the count starts."});
    if (watcher_.programs) {
        watcher_.programs->aim(cpus);
    }
}

void VmView::read() {
    constexpr std::uint64_t readingsPerName = 50;
    reading_ = watcher_.programs ? watcher_.programs->read() : VmWatcher::Reading{};
    if (++readings_ % readingsPerName == 0) {
        names_.clear();
    }
}

void VmView::addTo(Sample& sample, const Interest& interest, const Journal& journal) {
    const bool counts = interest.vms && watcher_.programs;
    sample.lostEvents += counts ? reading_.lostTrips : 0;
    for (CpuSample& cpu : sample.cpus) {
        if (counts) {
            cpu.exitsIntervalNs = cpu.intervalNs;
            cpu.vcpus = reading_.cpus[cpu.cpu];
        }
        for (const TaskUsage& task : cpu.tasks) {
            if (const auto index = task.kernel ? std::nullopt : Vcpu::indexIn(task.name)) {
                cpu.vcpus.push_back({task.pid, task.tid, task.uid, task.name, *index});
            }
        }
        for (VcpuUsage& vcpu : cpu.vcpus) {
            const auto [name, isNew] = names_.try_emplace(vcpu.pid);
            if (isNew) {
                name->second =
                    VirtualMachine::nameOf(vcpu.pid, homeOf(journal, unitPathOf(vcpu.pid)));
            }
            vcpu.vm = name->second.empty() ? vcpu.vm : name->second; // It may have ended.
            vcpu = vcpu.tid == 0 ? vcpu.anonymous() : vcpu; // Outside the helper's PID namespace.
        }
    }
}

} // namespace coreshield
