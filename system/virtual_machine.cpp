#include "system/virtual_machine.h"

#include "base/text.h"
#include "base/translation.h"
#include "system/units.h"

#include <fmt/ranges.h>

namespace coreshield {
namespace {

std::vector<Vcpu> vcpusOf(Pid pid) {
    std::vector<Vcpu> vcpus;
    for (const ThreadId thread : threadsOf(pid)) {
        const auto stat = TaskStat::read(thread);
        if (const auto index =
                stat && !stat->isKernelThread() ? Vcpu::indexIn(stat->name) : std::nullopt) {
            vcpus.push_back(
                {*index, thread.tid, kernel().affinityOf(thread.tid).value_or(CpuSet{})});
        }
    }
    // A thread that a vCPU's starts has its name too, and comes later.
    std::ranges::stable_sort(vcpus, {}, &Vcpu::index);
    const auto copies = std::ranges::unique(vcpus, {}, &Vcpu::index);
    vcpus.erase(copies.begin(), copies.end());
    return vcpus;
}

VirtualMachine describeVm(Pid pid, std::vector<Vcpu> vcpus) {
    return {VirtualMachine::nameOf(pid, unitPathOf(pid)), pid,
            TaskOwner::read(pid).value_or(TaskOwner{}).uid, std::move(vcpus)};
}

} // namespace

std::optional<std::uint32_t> Vcpu::indexIn(std::string_view threadName) {
    using Pattern = std::pair<std::string_view, std::string_view>;
    for (const auto& [before, after] :
         {Pattern("CPU ", "/KVM"), Pattern("fc_vcpu ", ""), Pattern("vcpu", ""),
          Pattern("crosvm_vcpu", ""), Pattern("kvm-vcpu-", "")}) {
        if (threadName.starts_with(before) && threadName.substr(before.size()).ends_with(after)) {
            return toNumber<std::uint32_t>(
                threadName.substr(before.size(), threadName.size() - before.size() - after.size()));
        }
    }
    return std::nullopt;
}

std::string VirtualMachine::nameOf(Pid pid, std::string_view unitPath) {
    const auto tenant = tenantOf(unitPath);
    return tenant && tenant->kind == WorkloadName::Kind::Vm && !tenant->name.empty()
               ? tenant->name
               : TaskStat::read({pid, pid}).value_or(TaskStat{}).name;
}

VirtualMachine VirtualMachine::of(Pid pid) {
    const std::string program = requireProcess(pid);
    std::vector<Vcpu> vcpus = vcpusOf(pid);
    if (vcpus.empty()) {
        throw Error(
            ErrorKind::InvalidArgument,
            filled(translate("vms",
                             "%1 has no thread that is named as a vCPU. Start QEMU with KVM and "
                             "\"-name NAME,process=NAME,debug-threads=on\", or admit each thread "
                             "by its ID."),
                   taskLabel(program, {pid})));
    }
    return describeVm(pid, std::move(vcpus));
}

std::vector<VirtualMachine> VirtualMachine::all() {
    std::vector<VirtualMachine> machines;
    for (const Pid pid : allProcesses()) {
        if (auto vcpus = vcpusOf(pid); !vcpus.empty()) {
            machines.push_back(describeVm(pid, std::move(vcpus)));
        }
    }
    return machines;
}

Pid VirtualMachine::pidOf(std::string_view word) {
    if (const auto pid = toNumber<Pid>(word)) {
        return *pid;
    }
    std::vector<Pid> pids;
    for (const VirtualMachine& vm : all()) {
        if (vm.name == word ||
            belongsTo({WorkloadName::Kind::Vm, std::string(word)}, vm.uid, unitPathOf(vm.pid))) {
            pids.push_back(vm.pid);
        }
    }
    if (pids.size() != 1) {
        throw Error(ErrorKind::InvalidArgument,
                    pids.empty()
                        ? fmt::format(R"(No VM is called "{}". "core-shieldctl vms" lists them.)",
                                      printable(word, 64))
                        : fmt::format("Several VMs are called \"{}\". Give the PID of one: {}.",
                                      printable(word, 64), fmt::join(pids, ", ")));
    }
    return pids.front();
}

std::map<Pid, Cpu> VirtualMachine::placeOn(const CpuSet& cpus, const Topology& topology) const {
    std::map<Pid, Cpu> places;
    CpuSet free = cpus;
    for (const Vcpu& vcpu : vcpus) {
        if (vcpu.cpus.size() == 1 && cpus.includes(vcpu.cpus)) {
            places[vcpu.tid] = vcpu.cpus.list().front();
            free = free - vcpu.cpus;
        }
    }
    VirtualMachine rest = *this;
    std::erase_if(rest.vcpus,
                  [&](const Vcpu& vcpu) { return !places.empty() && vcpu.cpus.size() == 1; });
    const std::vector<Cpu> spread = rest.spreadOver(free, topology);
    for (std::size_t index = 0; index < spread.size(); ++index) {
        places[rest.vcpus[index].tid] = spread[index];
    }
    return places;
}

std::vector<Cpu> VirtualMachine::spreadOver(const CpuSet& cpus, const Topology& topology) const {
    std::vector<Cpu> firsts;
    std::vector<Cpu> threads; // Siblings side by side, as a guest's own are.
    for (const Core& core : topology.cores) {
        if (const std::vector<Cpu> own = (core.cpus & cpus).list(); !own.empty()) {
            firsts.push_back(own.front());
            threads.insert(threads.end(), own.begin(), own.end());
        }
    }
    if (threads.size() < vcpus.size()) {
        throw Error(ErrorKind::InvalidArgument,
                    filled(translate("vms", "%1 has %2 vCPUs, and each needs a CPU of its own. "
                                            "Choose at least %2 CPUs, not %3."),
                           name, vcpus.size(), cpus.label()));
    }
    std::vector<Cpu>& chosen = firsts.size() >= vcpus.size() ? firsts : threads;
    chosen.resize(vcpus.size());
    return chosen;
}

} // namespace coreshield
