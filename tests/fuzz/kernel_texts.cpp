// What the kernel prints. With "doctor --root", it comes from a stranger.
#include "base/text.h"
#include "helper/protection/irqbalance_socket.h"
#include "system/proc_counters.h"
#include "system/process.h"
#include "system/virtual_machine.h"
#include "tests/fuzz/parsers.h"
#include "tools/doctor/boot_parameters.h"

namespace coreshield::fuzz {
namespace {

void readCpuList(std::string_view text) {
    const auto check = [](const CpuSet& cpus) {
        require(unlessRefused([&] { return CpuSet::fromKernel(cpus.toString()); }) == cpus);
        require(unlessRefused([&] { return CpuSet::fromHex(cpus.toHex()); }) == cpus);
    };
    for (const auto read : {CpuSet::fromHex, CpuSet::fromKernel}) {
        if (const auto cpus = unlessRefused([&] { return read(text); })) {
            check(*cpus);
        }
    }
    check(CpuSet::parse(text, 63));
}

void readCommandLine(std::string_view text) {
    constexpr Cpu last = 63;
    const auto boot = doctor::BootParameters::parse(text, last);
    for (const auto* request :
         {&boot.isolcpus, &boot.nohzFull, &boot.rcuNocbs, &boot.irqAffinity}) {
        require(request->cpus.empty() ||
                (request->cpus.list().back() <= last && !request->written.empty()));
    }
}

/// A form feed parts two readings of a table.
void readProc(std::string_view text) {
    const auto [first, second] = cut(text, '\f');
    const CounterTable before = CounterTable::parse(first);
    const CounterTable after = CounterTable::parse(second.value_or(first));
    for (const CounterTable::Row& row : after.rows) {
        require(row.counts.size() == after.columns.size());
    }
    const CounterDelta growth(before, after);
    for (const Cpu cpu : after.columns) {
        (void)growth.on(cpu);
    }
    (void)parseTaskSwitches(text);
    (void)reportsSteal(parseCpuTicks(text));
    (void)TaskOwner::parse(text);
    (void)IrqbalanceSetup::parse(text);
    (void)Vcpu::indexIn(text);
    (void)VirtualMachine::nameOf(0, text);

    if (const auto stat = TaskStat::parse(text)) {
        require(printable(stat->name, stat->name.size()) == stat->name);
    }
}

std::vector<std::string> cpuListSeeds() {
    return {"0-3,7", "1 2 5", "0-10:2", "1-10:2/4", "12-N", "all", "1,00000001"};
}

std::vector<std::string> commandLineSeeds() {
    return {"ro isolcpus=nohz,domain,managed_irq,2-3 nohz_full=2-N rcu_nocbs irqaffinity=0",
            "quiet \"isolcpus=1-7:1/2\" rcu-nocbs=all -- nohz_full=\"3\""};
}

std::vector<std::string> procSeeds() {
    const std::string table =
        "  CPU0 CPU2\n 24: 7 9 PCI-MSI 1-edge nvme0q1\nLOC: 5 6 Local timer\nERR: 0\n";
    const std::string task =
        "7 (a) b) S 1 7 7 0 -1 4194304 0 0 0 0 3 4 0 0 20 0 2 0 99 0 0 0 0 0 0 0 0 0 0 0 0 0 0 "
        "0 17 3 0\n";
    return {table + "\f" + table,
            "cpu  1 2 3 4 5 6 7 8 9 0\ncpu0 1 2 3 4 5 6 7 8 9 0\nintr 5\n",
            "version 15\ntimestamp 1\ncpu0 0 0 9 4 5 6 7 8 9\ndomain0 3 1\n",
            "Name:\tx\nTgid:\t7\nUid:\t1000\t1000\t0\t1000\n",
            task,
            "SLEEP 10 BANNED 00000008",
            "CPU 1/KVM",
            "/machine.slice/machine-qemu\\x2d1\\x2dweb.scope",
            "[Service]\nCPUAffinity=1 2-3\n"};
}

} // namespace

const Parser cpuLists{"cpu-lists", readCpuList, cpuListSeeds};
const Parser commandLine{"command-line", readCommandLine, commandLineSeeds};
const Parser proc{"proc", readProc, procSeeds};

} // namespace coreshield::fuzz
