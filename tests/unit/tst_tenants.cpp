// Who would lose a core, and what it takes to give one to an intruder.
#include "common/allowance.h"
#include "common/clock.h"
#include "tests/unit/support.h"

#include <unistd.h>

using namespace coreshield;

class TenantsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void kindsOfTenant() {
        QCOMPARE(kindOfTenant("/machine.slice/machine-qemu\\x2d1.scope/libvirt", "vm0"), "vm");
        QCOMPARE(kindOfTenant("/user.slice/session-1.scope", "qemu-system-x86"), "vm");
        QCOMPARE(kindOfTenant("/system.slice/docker-1f.scope", "nginx"), "container");
        QCOMPARE(kindOfTenant("/system.slice/cron.service", "cron"), "service");
        QCOMPARE(kindOfTenant("/user.slice/session-1.scope", "bash"), "");
    }

    void affinityAddsUpAndResets() {
        QCOMPARE(affinityInUnit(
                     {"[Service]\n CPUAffinity = 1 2\n#CPUAffinity=0", "CPUAffinity=5-6\r\n"}),
                 (CpuSet{1, 2, 5, 6}));
        QCOMPARE(affinityInUnit({"CPUAffinity=1", "CPUAffinity=\nCPUAffinity=3"}), CpuSet{3});
        QCOMPARE(affinityInUnit({"CPUAffinity=1\nCPUAffinity=numa"}), CpuSet{});
        Dice dice;
        for (int round = 0; round < 2000; ++round) {
            const std::string text = dice.damaged("[Service]\nCPUAffinity=1-3 7,9\n");
            QCOMPARE(affinityInUnit({text, "CPUAffinity=\nCPUAffinity=4"}), CpuSet{4});
        }
    }

    void allowanceAdmitsOnlyTheVeryProcess() {
        Status status;
        status.add({.cpus = {3}});
        const auto self = static_cast<Pid>(getpid());
        Intruder intruder{.pid = self,
                          .executable = "/opt/feed",
                          .targetPid = self,
                          .targetTid = self,
                          .asked = {2, 3},
                          .lastUnixMs = 1, // The clock has been set since.
                          .lastBootNs = bootNsAt(monotonicNs())};
        QCOMPARE(Allowance::of(intruder, status).running.value_or(Resident{}).admitLine(),
                 "core-shieldctl admit --cpus 3 --pid " + std::to_string(self));

        intruder.lastBootNs /= 2; // So its PID has been used again.
        QCOMPARE(Allowance::of(intruder, status).runLine,
                 "core-shieldctl run --cpus 3 -- /opt/feed");
        intruder.executable = "/tmp/$(reboot)";
        QCOMPARE(Allowance::of(intruder, status).runLine, "core-shieldctl run --cpus 3 -- COMMAND");
        QVERIFY(errorOf([&] { Allowance::of(intruder, {}); }).contains("nothing protects"));
    }
};

QTEST_GUILESS_MAIN(TenantsTest)
#include "tst_tenants.moc"
