#include "cli/commands.h"
#include "cli/console.h"
#include "cli/password.h"
#include "cli/placement.h"
#include "cli/reports.h"
#include "cli/table.h"

namespace coreshield {
namespace {

void printVms(const std::vector<VirtualMachine>& machines) {
    Table table({"VM", ">PID", "USER", ">vCPU", ">TID", "CPUS"});
    for (const VirtualMachine& vm : machines) {
        for (const Vcpu& vcpu : vm.vcpus) {
            table.add({vm.name, std::to_string(vm.pid), userName(vm.uid),
                       std::to_string(vcpu.index), std::to_string(vcpu.tid), vcpu.cpus.toString()});
        }
    }
    table.print();
}

} // namespace

int vmsCommand(const Options& options) {
    const std::vector<VirtualMachine> machines = VirtualMachine::all();
    if (options.json) {
        printJson({{"vms", toJson(machines)}});
    } else if (machines.empty()) {
        console::print("No thread here is named as a vCPU. Start QEMU with \"-name "
                       "NAME,process=NAME,debug-threads=on\", or through libvirt.\n");
    } else {
        printVms(machines);
    }
    return exitDone;
}

int admitVmCommand(const CpuSet& cpus, std::string_view nameOrPid) {
    const Pid pid = VirtualMachine::pidOf(nameOrPid);
    Client client;
    const auto vm = ask<VirtualMachine>(client, &Client::admitVm, cpus, pid);
    warnIfLeased(client, cpus);
    printVms({vm});
    return exitDone;
}

} // namespace coreshield
