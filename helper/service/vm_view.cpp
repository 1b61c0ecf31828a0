#include "helper/service/vm_view.h"

#include "common/vms/virtual_machine.h"

namespace coreshield {

void VmView::configure(const std::vector<Interest>& interests) {
    CpuSet cpus;
    for (const Interest& interest : interests) {
        cpus = interest.vms ? cpus | interest.cpus : cpus;
    }
    watcher_.keep(!cpus.empty(),
                  {feature::vms, "The exits of VMs cannot be counted",
                   "On x86, load kvm_intel or kvm_amd with modprobe, and count again."});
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

std::string VmView::nameOf(Pid pid) {
    if (const auto known = names_.find(pid); known != names_.end()) {
        return known->second;
    }
    return names_[pid] = VirtualMachine::nameOf(pid, unitPathOf(pid));
}

void VmView::addTo(Sample& sample, const Interest& interest) {
    const bool counts = interest.vms && watcher_.programs;
    sample.lostEvents += counts ? reading_.lostTrips : 0;
    for (CpuSample& cpu : sample.cpus) {
        if (counts) {
            cpu.exitsIntervalNs = cpu.onlineNs();
            cpu.vcpus = reading_.cpus[cpu.cpu];
        }
        for (const TaskUsage& task : cpu.tasks) {
            if (const auto index = task.kernel ? std::nullopt : Vcpu::indexIn(task.name)) {
                cpu.vcpus.push_back({task.pid, task.tid, task.uid, task.name, *index});
            }
        }
        for (VcpuUsage& vcpu : cpu.vcpus) {
            vcpu.index =
                Vcpu::indexIn(vcpu.vm).value_or(vcpu.index); // KVM's is the order of making.
            if (std::string name = nameOf(vcpu.pid); !name.empty()) { // It may have ended.
                vcpu.vm = std::move(name);
            }
            vcpu = vcpu.tid == 0 ? vcpu.anonymous() : vcpu; // Outside the helper's PID namespace.
        }
    }
}

} // namespace coreshield
