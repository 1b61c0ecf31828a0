#include "helper/monitoring/vm_sampler.h"

#include "system/virtual_machine.h"

namespace coreshield {

bool VmSampler::configure(const std::vector<Subscription>& subscriptions, bool protecting) {
    const CpuSet cpus = cpusOf(subscriptions, std::mem_fn(&Subscription::vms));
    const bool wasAttached = watcher_.programs.has_value();
    watcher_.keep(!cpus.empty() || (protecting && wasAttached),
                  {feature::vms, "The exits of VMs cannot be counted",
                   "On x86, load kvm_intel or kvm_amd with modprobe, and count again."});
    if (watcher_.programs) {
        watcher_.programs->configure(cpus);
    }
    return watcher_.programs && !wasAttached;
}

void VmSampler::read() {
    constexpr std::uint64_t readingsPerName = 50;
    reading_ = watcher_.programs ? watcher_.programs->read() : VmWatcher::Reading{};
    if (++readings_ % readingsPerName == 0) {
        names_.clear();
    }
}

std::string VmSampler::nameOf(Pid pid) {
    if (const auto known = names_.find(pid); known != names_.end()) {
        return known->second;
    }
    return names_[pid] = VirtualMachine::nameOf(pid, unitPathOf(pid));
}

void VmSampler::addTo(Sample& sample, const Subscription& subscription) {
    const bool counts = subscription.vms && watcher_.programs;
    sample.lostEvents += counts ? reading_.lostExits : 0;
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
            // KVM's own index is only the order in which the vCPUs were made.
            vcpu.index = Vcpu::indexIn(vcpu.vm).value_or(vcpu.index);
            if (std::string name = nameOf(vcpu.pid); !name.empty()) { // It may have ended.
                vcpu.vm = std::move(name);
            }
            vcpu = vcpu.tid == 0 ? vcpu.anonymous() : vcpu; // Outside the helper's PID namespace.
        }
    }
}

} // namespace coreshield
