#include "cli/commands.h"
#include "cli/console.h"
#include "cli/password.h"
#include "cli/placement.h"
#include "cli/reports.h"
#include "cli/table.h"
#include "common/kernel/partition.h"
#include "common/text.h"

#include <fmt/format.h>

namespace coreshield {
namespace {

/// Only the helper knows what an admitted VM was called.
std::vector<VirtualMachine> findVms() {
    const auto status = attempt([] {
        return findPartitions().empty() ? Status{}
                                        : Client().await<Status>(&Client::status, Prompt::Never);
    });
    return VirtualMachine::all(status.error() == nullptr ? status.value() : Status{});
}

Pid pidOfVm(std::string_view word) {
    if (const auto pid = toNumber<Pid>(word)) {
        return *pid;
    }
    std::vector<Pid> pids;
    for (const VirtualMachine& vm : findVms()) {
        if (vm.name == word) {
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
    const std::vector<VirtualMachine> machines = findVms();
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

int admitVmCommand(const Options& options) {
    const CpuSet cpus = Machine::read().parseCpus(options.cpus.value_or(""));
    const Pid pid = pidOfVm(trimmed(options.vm.value_or("")));
    const std::string cost = VirtualMachine::costOfAdmitting(pid);
    Client client;
    const auto vm = ask<VirtualMachine>(client, &Client::admitVm, cpus, pid);
    if (!cost.empty()) {
        warn(cost);
    }
    warnIfLeased(client, cpus);
    printVms({vm});
    return exitDone;
}

} // namespace coreshield
