// The VMs that run on this machine, found by the names of their threads.
#pragma once

#include "model/status.h"
#include "system/topology.h"

#include <map>

namespace coreshield {

struct Vcpu {
    static void fields(auto& self, auto&& visit) {
        visit("index", self.index);
        visit("tid", self.tid);
        visit("cpus", self.cpus);
    }

    /// For the names that QEMU, Firecracker, Cloud Hypervisor, crosvm and kvmtool give.
    static std::optional<std::uint32_t> indexIn(std::string_view threadName);

    std::uint32_t index = 0;
    Pid tid = 0;
    CpuSet cpus; // Where it may run.
};

struct VirtualMachine {
    static void fields(auto& self, auto&& visit) {
        visit("name", self.name);
        visit("pid", self.pid);
        visit("uid", self.uid);
        visit("vcpus", self.vcpus);
    }

    /// Throws if `pid` has no vCPU.
    static VirtualMachine of(Pid pid);
    static std::vector<VirtualMachine> all();
    /// For a name or a PID. Throws unless exactly one VM has the name.
    static Pid pidOf(std::string_view word);
    /// The name that libvirt or Proxmox put in `unitPath`, or else the program's. The command line
    /// is not read, as that takes a lock that the VM's own page faults need.
    static std::string nameOf(Pid pid, std::string_view unitPath);

    /// The CPU for each vCPU's thread. If one is pinned to one of `cpus`, all pinning stays as it
    /// is, and a vCPU that is pinned elsewhere gets none. The rest are spread.
    std::map<Pid, Cpu> placeOn(const CpuSet& cpus, const Topology& topology) const;
    /// A CPU for each vCPU: one to a core, and SMT siblings only if the cores are too few. Throws
    /// if the CPUs are.
    std::vector<Cpu> spreadOver(const CpuSet& cpus, const Topology& topology) const;

    std::string name;
    Pid pid = 0;
    Uid uid = 0;
    std::vector<Vcpu> vcpus; // By index.
};

} // namespace coreshield
