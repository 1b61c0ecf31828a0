// Who would lose a core, and what it takes to give one to an intruder.
#include "base/clock.h"
#include "client/allow_plan.h"
#include "system/pidfd.h"
#include "system/units.h"
#include "tests/support/support.h"

#include <unistd.h>

using namespace coreshield;

class WorkloadsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void kindsOfTenant() {
        QCOMPARE(kindOfTenant("/machine.slice/machine-qemu\\x2d1.scope/libvirt", "vm0"), "vm");
        QCOMPARE(kindOfTenant("/user.slice/session-1.scope", "qemu-system-x86"), "vm");
        QCOMPARE(kindOfTenant("/system.slice/docker-1f.scope", "nginx"), "container");
        QCOMPARE(kindOfTenant("/system.slice/cron.service", "cron"), "service");
        QCOMPARE(kindOfTenant("/user.slice/session-1.scope", "bash"), "");
    }

    void onlyAManagerCanNameACgroup() {
        const WorkloadName desk{WorkloadName::Kind::Unit, "desk.service"};
        const std::string bobs = "/user.slice/user-7.slice/user@7.service/app.slice/desk.service/x";
        QVERIFY(belongsTo(desk, {}, "/system.slice/desk.service/coreshield-cpus"));
        QVERIFY(belongsTo(desk, 7, bobs) && !belongsTo(desk, 8, bobs) &&
                !belongsTo(desk, {}, bobs));
        QVERIFY(!belongsTo(desk, {}, "/system.slice/other.service/desk.service"));

        const std::string id(64, 'a');
        const WorkloadName box{WorkloadName::Kind::Container, id.substr(0, 12)};
        for (const std::string& path : {"/machine.slice/libpod-" + id + ".scope/container",
                                        "/docker/" + id, "/system.slice/docker-" + id + ".scope"}) {
            QVERIFY(belongsTo(box, {}, path) && tenantOf(path) == (WorkloadName{box.kind, id}));
        }
        QVERIFY(!belongsTo(box, {}, "/machine.slice/libpod-conmon-" + id + ".scope"));
        const WorkloadName vm{WorkloadName::Kind::Vm, "my_vm-1"};
        QVERIFY(
            belongsTo(vm, {}, R"(/machine.slice/machine-qemu\x2d4\x2dmyvm\x2d1.scope/libvirt)"));
        Dice dice;
        for (int round = 0; round < 2000; ++round) {
            const auto name =
                attempt([&] { return completeUnitName(dice.damaged("getty@tty1.service")); });
            QVERIFY(!name.ok() ||
                    belongsTo({desk.kind, name.value()}, {}, "/system.slice/" + name.value()));
        }
    }

    void aPidfdIsAboutOneProcess() {
        const auto self = Pidfd::open(static_cast<Pid>(getpid()));
        ProcessId id = self ? self->id() : ProcessId{};
        QVERIFY(Pidfd::reopen(id));
        ++id.inode;
        QVERIFY(!Pidfd::reopen(id) && !Pidfd::open(0));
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
        QCOMPARE(AllowPlan::of(intruder, status).running.value_or(PinnedTask{}).admitLine(),
                 "core-shieldctl admit --cpus 3 --pid " + std::to_string(self));

        intruder.lastBootNs /= 2; // So its PID has been used again.
        QCOMPARE(AllowPlan::of(intruder, status).runLine,
                 "core-shieldctl run --cpus 3 -- /opt/feed");
        intruder.executable = "/tmp/$(reboot)";
        QCOMPARE(AllowPlan::of(intruder, status).runLine, "core-shieldctl run --cpus 3 -- COMMAND");
        QVERIFY(errorOf([&] { AllowPlan::of(intruder, {}); }).contains("nothing protects"));
    }
};

QTEST_GUILESS_MAIN(WorkloadsTest)
#include "tst_workloads.moc"
