// VMs, their exits and steal time, as far as that needs no hypervisor.
#include "base/clock.h"
#include "helper/ebpf/exit_names.h"
#include "system/steal_meter.h"
#include "system/virtual_machine.h"
#include "tests/support/support.h"

#include <unistd.h>

using namespace coreshield;

class Vms : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void knowsAVcpuByItsThreadsName() {
        for (const char* name :
             {"CPU 12/KVM", "fc_vcpu 12", "vcpu12", "crosvm_vcpu12", "kvm-vcpu-12"}) {
            QCOMPARE(Vcpu::indexIn(name).value_or(0), 12U);
        }
        for (const char* name : {"CPU 0/TCG", "CPU /KVM", "CPU KVM", "vcpu", "vcpu-1",
                                 "vcpu99999999999", "CPU 1", ""}) {
            QVERIFY2(!Vcpu::indexIn(name), name);
        }
    }

    void namesAVmAfterItsCgroup() {
        const auto nameIn = [](std::string_view cgroup) {
            return VirtualMachine::nameOf(static_cast<Pid>(getpid()), cgroup);
        };
        QCOMPARE(nameIn(R"(/machine.slice/machine-qemu\x2d3\x2dwin\x2d11.scope/libvirt/vcpu0)"),
                 "win-11");
        QCOMPARE(nameIn(R"(/machine.slice/machine-qemu\x2dold.name.scope)"), "old.name");
        QCOMPARE(nameIn(R"(/machine-qemu\x2d1\x2d\x1b\xzz\x.scope)"), R"(\x1b\xzz\x)");
        QCOMPARE(nameIn("/qemu.slice/101.scope"), "VM 101");
        QCOMPARE(nameIn("/user.slice/101.scope"), "tst_vms");
        Dice dice;
        for (int round = 0; round < 2000; ++round) {
            const std::string name =
                nameIn(dice.damaged(R"(/machine.slice/machine-qemu\x2d3\x2dweb.scope)"));
            QVERIFY(!name.empty() && name.find_first_of("\n\x1b") == std::string::npos);
        }
    }

    void spreadsVcpusOverCoresBeforeSiblings() {
        const Topology topology{.cores = {{{0, 4}}, {{1, 5}}, {{2, 6}}, {{3, 7}}}};
        const auto spread = [&](std::size_t vcpus, const CpuSet& cpus) {
            return VirtualMachine{.name = "web", .vcpus = std::vector<Vcpu>(vcpus)}.spreadOver(
                cpus, topology);
        };
        QCOMPARE(spread(2, {2, 3, 6, 7}), std::vector<Cpu>({2, 3}));
        QCOMPARE(spread(2, {3, 6, 7}), std::vector<Cpu>({6, 3}));
        QCOMPARE(spread(3, {2, 3, 6, 7}), std::vector<Cpu>({2, 6, 3}));
        QVERIFY(errorOf([&] { spread(3, {2, 6}); }).contains("at least 3 CPUs, not CPUs 2,6"));
    }

    void aVmKeepsItsOwnPinning() {
        const Topology topology{.cores = {{{0}}, {{1}}, {{2}}, {{3}}}};
        const auto place = [&](const std::vector<Vcpu>& vcpus) {
            return VirtualMachine{.vcpus = vcpus}.placeOn({2, 3}, topology);
        };
        using Places = std::map<Pid, Cpu>;
        QCOMPARE(place({{0, 10, {0, 1}}, {1, 11, {2}}}), (Places{{10, 3}, {11, 2}}));
        QCOMPARE(place({{0, 10, {1}}, {1, 11, {3}}, {2, 12, {2}}}), (Places{{11, 3}, {12, 2}}));
        QCOMPARE(place({{0, 10, {1}}, {1, 11, {0}}}), (Places{{10, 2}, {11, 3}}));
    }

    void namesTheExitsOfBothVendors() {
#ifndef __x86_64__
        QSKIP("The exits are those of x86.");
#endif
        QCOMPARE(nameExit({0, 0, CS_EXIT_VMX, 12}), "hlt");
        QCOMPARE(nameExit({0, 0, CS_EXIT_VMX, 48}), "ept_violation");
        QCOMPARE(nameExit({0, 0, CS_EXIT_SVM, 0x78}), "hlt");
        QCOMPARE(nameExit({0, 0, CS_EXIT_SVM, 0x400}), "npf");
        QCOMPARE(nameExit({0, 0, CS_EXIT_HYPERV_HYPERCALL, 200}), "hv-200");
        QCOMPARE(nameExit({0, 0, CS_EXIT_TO_USER, 6}), "mmio");
    }

    void sumsOfExitsLoseNoCountAndKeepTheWorst() {
        CpuSample total;
        for (std::uint32_t segment = 0; segment < 600; ++segment) {
            total.add({.vcpus = {{.pid = 7,
                                  .tid = 8 + (segment % 3),
                                  .vm = "web",
                                  .exits = {{std::to_string(segment % 50), 2, 10, segment}}}}});
        }
        total.tidy(2);
        QCOMPARE(total.vcpus.size(), 3U);
        QCOMPARE(total.vcpus[2].label(), "(other vCPUs)");
        std::uint64_t worstNs = 0;
        for (const VcpuUsage& vcpu : total.vcpus) {
            QCOMPARE(vcpu.exitCount(), 400U);
            QVERIFY(vcpu.exits.size() == 33 && vcpu.exits.back().name.empty());
            worstNs =
                std::max(worstNs, std::ranges::max(vcpu.exits, {}, &ExitStats::worstNs).worstNs);
        }
        QCOMPARE(worstNs, 599U);
    }

    void stealIsAbsentUntilItIsReported() {
        const FakeRoot root;
        const auto steal = [&](int first, int second) {
            root.write("proc/stat",
                       QString("cpu0 1 0 1 9 0 0 0 %1 0 0\ncpu3 1 0 1 9 0 0 0 %2 0 0\n")
                           .arg(first)
                           .arg(second)
                           .toStdString());
        };
        steal(0, 0);
        StealMeter meter(root.path());
        const auto stolenMs = [&] {
            Sample sample{.cpus = {{.cpu = 3}}};
            meter.addTo(sample, true);
            const auto& found = sample.cpus[0].steal;
            return found ? static_cast<int>(found->ns / 1'000'000) : -1;
        };
        QCOMPARE(stolenMs(), -1);
        steal(5, 0);
        QCOMPARE(stolenMs(), 0);
        steal(5, 7);
        QCOMPARE(stolenMs(), 70);
        steal(5, 2); // As after a migration.
        QCOMPARE(stolenMs(), 0);
    }

    void stealGoesToTheNewestSampleOfABatch() {
        const FakeRoot root;
        root.write("proc/stat", "cpu3 1 0 1 9 0 0 0 5 0 0\n");
        const std::uint64_t beforeNs = monotonicNs();
        StealMeter meter(root.path());
        QTest::qSleep(1100);
        const auto getsIt = [&](std::uint64_t sampledNs) {
            Sample sample{.monotonicNs = sampledNs, .cpus = {{.cpu = 3}}};
            meter.addTo(sample, false);
            return sample.cpus[0].steal.has_value();
        };
        QVERIFY(!getsIt(beforeNs + 100'000'000));
        QVERIFY(getsIt(monotonicNs()));
    }
};

QTEST_GUILESS_MAIN(Vms)
#include "tst_vms.moc"
