#include "common/vms/virtual_machine.h"

#include "common/kernel/affinity.h"
#include "common/kernel/cgroups.h"
#include "common/text.h"
#include "common/translation.h"

namespace coreshield {
namespace {

/// systemd writes a byte that a unit's name cannot have as \xNN.
std::string unescapedUnit(std::string_view name) {
    std::string text;
    while (!name.empty()) {
        unsigned char byte = 0;
        const bool isEscape =
            name.size() >= 4 && name.starts_with("\\x") &&
            std::from_chars(name.begin() + 2, name.begin() + 4, byte, 16).ptr == name.begin() + 4;
        text += isEscape ? static_cast<char>(byte) : name.front();
        name.remove_prefix(isEscape ? 4 : 1);
    }
    return text;
}

/// Empty if there is none.
std::string vmNameIn(std::string_view cgroup) {
    for (const std::string_view part : split(cgroup, "/")) {
        const std::string unit = unescapedUnit(part.substr(0, part.rfind('.')));
        if (constexpr std::string_view libvirt = "machine-qemu-"; unit.starts_with(libvirt)) {
            const std::string_view rest = std::string_view(unit).substr(libvirt.size());
            const auto [number, name] = cut(rest, '-');
            return std::string(isDecimal(number) ? name.value_or(rest) : rest);
        }
        if (cgroup.starts_with("/qemu.slice/") && isDecimal(unit)) {
            return "VM " + unit;
        }
    }
    return {};
}

std::vector<Vcpu> vcpusOf(Pid pid) {
    std::vector<Vcpu> vcpus;
    for (const ThreadId thread : threadsOf(pid)) {
        const auto stat = TaskStat::read(thread);
        if (const auto index =
                stat && !stat->isKernelThread() ? Vcpu::indexIn(stat->name) : std::nullopt) {
            vcpus.push_back({*index, thread.tid, affinityOf(thread.tid).value_or(CpuSet{})});
        }
    }
    // A thread that a vCPU's starts has its name too, and comes later.
    std::ranges::stable_sort(vcpus, {}, &Vcpu::index);
    const auto copies = std::ranges::unique(vcpus, {}, &Vcpu::index);
    vcpus.erase(copies.begin(), copies.end());
    return vcpus;
}

VirtualMachine describeVm(Pid pid, std::vector<Vcpu> vcpus, const Status& status) {
    std::string home = unitPathOf(pid);
    for (const ProtectionStatus& protection : status.protections) {
        if (const auto found = std::ranges::find(protection.admitted, pid, &AdmittedProcess::pid);
            found != protection.admitted.end() && usesOneHierarchy()) {
            home = found->home;
        }
    }
    return {VirtualMachine::nameOf(pid, home), pid, TaskOwner::read(pid).value_or(TaskOwner{}).uid,
            std::move(vcpus)};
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

std::string VirtualMachine::nameOf(Pid pid, std::string_view home) {
    const std::string name = printable(vmNameIn(home), 64);
    return name.empty() ? TaskStat::read({pid, pid}).value_or(TaskStat{}).name : name;
}

VirtualMachine VirtualMachine::of(Pid pid, const Status& status) {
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
    return describeVm(pid, std::move(vcpus), status);
}

std::vector<VirtualMachine> VirtualMachine::all(const Status& status) {
    std::vector<VirtualMachine> machines;
    for (const Pid pid : allProcesses()) {
        if (auto vcpus = vcpusOf(pid); !vcpus.empty()) {
            machines.push_back(describeVm(pid, std::move(vcpus), status));
        }
    }
    return machines;
}

std::string VirtualMachine::costOfAdmitting(Pid pid) {
    const std::string unit = unitPathOf(pid);
    const bool isManaged = !vmNameIn(unit).empty() || unit.ends_with(".service");
    return isManaged && usesOneHierarchy()
               ? filled(
                     translate(
                         "vms",
                         "The VM has left %1. Its limits and device rules no longer apply, and may "
                         "not come back until it is restarted. Its manager may lose track of it."),
                     printable(unit))
               : "";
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
