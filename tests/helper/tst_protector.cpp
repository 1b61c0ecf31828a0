// Protection, admission, repair and recovery, on a simulated kernel.
#include "base/atomic_file.h"
#include "base/fields.h"
#include "helper/protection/protector.h"
#include "helper/protection/read_back.h"
#include "helper/protection/recovery.h"
#include "system/knob_search.h"
#include "system/partition.h"
#include "tests/support/simulated_kernel.h"
#include "tests/support/support.h"

#include <spdlog/spdlog.h>

using namespace coreshield;

namespace {

const char* const serviceCgroup = "/system.slice/desk.service";
const char* const sessionCgroup = "/user.slice/session-1.scope";
Caller alice() {
    return {.uid = 1000};
}
Caller bob() {
    return {.uid = 1001};
}

/// A desktop with a service and three of alice's programs, and a helper.
struct Desktop {
    void restart() {
        protector = std::make_unique<Protector>(journalFile);
        protector->adopt([](const std::string&) { return Pid{0}; });
    }
    void protect(const ProtectRequest& request, const Caller& caller = {}) {
        protector->protect(caller, request,
                           planProtect(journal().protections, caller, request).permission);
    }
    void admit(const CpuSet& cpus, const WorkloadName& subject) {
        protector->admit({}, AdmitRequest::of(cpus, subject, {}), {});
    }
    void release(const CpuSet& cpus = {}) { protector->release({}, cpus, {}); }
    const Journal& journal() const { return protector->journal(); }
    Status status() {
        return readStatus(journal(), protector->reconciler().health(), true, nullptr);
    }
    QString holders() {
        QStringList all;
        for (const Holder& each : status().holders) {
            all << QString::fromStdString(each.cpus.toString() + " " +
                                          std::string(nameOf(each.by)) + " " + each.cgroup);
        }
        return all.join("; ");
    }
    std::string irq(const std::string& number) const {
        return readValue(machine.root / "proc/irq" / number / "smp_affinity_list");
    }

    SimulatedKernel machine;
    Pid shell = machine.start({"shell", sessionCgroup, alice().uid});
    Pid synth = machine.start({"synth", sessionCgroup, alice().uid});
    Pid pinned = machine.start({"pinned", sessionCgroup, alice().uid, {3}});
    Pid desk = machine.start({"desk", serviceCgroup, 0});
    std::string untouched = machine.state();
    QTemporaryDir memory{"/dev/shm/core-shield"}; // Each change to the journal is synced.
    Path journalFile = memory.filePath("journal.json").toStdString();
    std::unique_ptr<Protector> protector = std::make_unique<Protector>(journalFile);
};

WorkloadName deskService() {
    return {WorkloadName::Kind::Unit, "desk.service"};
}

} // namespace

class ProtectorTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { spdlog::set_level(spdlog::level::off); }

    void protectClearsTheCpuAndReleaseRestoresAll() {
        Desktop desktop;
        desktop.protect({.cpus = {3}});
        QCOMPARE(desktop.holders(), "3 partition /coreshield_3.slice");
        QCOMPARE(desktop.status().state, State::Protected);
        for (const Pid pid : {Pid{1}, desktop.shell, desktop.pinned, desktop.desk}) {
            QCOMPARE(desktop.machine.maskOf(pid), "0-2");
        }
        QCOMPARE(desktop.irq("9") + " " + desktop.irq("10"), "0-2 0-2");
        const auto& evicted = desktop.protector->reconciler().news().evicted;
        QVERIFY(evicted.size() == 1 && evicted[0].pid == desktop.pinned);
        desktop.release();
        QCOMPARE(desktop.machine.state(), desktop.untouched);
        QVERIFY(!desktop.journal().isActive() && !desktop.journal().owesUndo());
    }

    void unitHoldsItsCpuInItsOwnCgroup() {
        Desktop desktop;
        desktop.protect({.cpus = {2, 3}});
        const std::string empty = desktop.machine.state();
        desktop.admit({3}, deskService());
        QCOMPARE(desktop.holders(),
                 "2 partition /coreshield_2.slice; 3 partition /system.slice/desk.service");
        QCOMPARE(cgroupOf(desktop.desk), serviceCgroup);
        QCOMPARE(desktop.machine.maskOf(desktop.desk), "3");
        desktop.protector->withdraw({}, deskService(), {});
        QCOMPARE(desktop.machine.state(), empty);
    }

    void partitionIsIsolatedUnlessThreadsNeedSpreading() {
        Desktop desktop;
        const auto typeAfter = [&](const CpuSet& mask) {
            desktop.machine.setAffinity(desktop.desk, mask);
            desktop.protector->reconcile(Depth::Quick);
            return Partition::read(serviceCgroup).type;
        };
        desktop.protect({.cpus = {2, 3}});
        QCOMPARE(Partition::read("/coreshield_2.slice").type, "isolated");
        desktop.admit({2, 3}, deskService());
        QCOMPARE(typeAfter({2, 3}), "root");
        QCOMPARE(typeAfter({2}), "isolated");
        QCOMPARE(typeAfter({2, 3}), "root");
        QCOMPARE(typeAfter({2}), "root"); // It might let go again at any moment.
        desktop.release({3});
        QCOMPARE(typeAfter({2}), "isolated");
    }

    void deadlineTaskIsMovedAndTheLimitIsPutBackEvenAfterACrash() {
        for (const bool crashes : {false, true}) {
            Desktop desktop;
            const Pid reserved =
                desktop.machine.start({.name = "reserved", .hasReservation = true});
            const Path limit = realTimeLimit().path;
            desktop.machine.beforeChange = [&] {
                if (crashes && readValue(limit) == "-1") {
                    desktop.machine.beforeChange = [] {};
                    throw SimulatedKernel::Kill();
                }
            };
            try {
                desktop.protect({.cpus = {3}});
                QVERIFY(!crashes);
            } catch (const SimulatedKernel::Kill&) {
                desktop.restart();
                desktop.protect({.cpus = {3}});
            }
            desktop.protector->expect({{deskService(), {}, {3}}}); // Only the guard holds it then.
            QCOMPARE(desktop.machine.maskOf(reserved) + " " + readValue(limit), "0-2 950000");
        }
    }

    void serviceThatPinsItselfDuringASweepKeepsItsCpu() {
        Desktop desktop;
        SimulatedKernel& machine = desktop.machine;
        desktop.protect({.cpus = {3}});
        for (const Pid pid : {desktop.shell, desktop.synth, desktop.desk}) {
            machine.setAffinity(pid, {0, 1, 2, 3}); // It gets them when the partition ends.
        }
        bool hasPinned = false;
        machine.beforeChange = [&] { // All masks have been read, and one has been corrected.
            if (machine.maskOf(desktop.shell) != machine.maskOf(desktop.synth) &&
                !std::exchange(hasPinned, true)) {
                machine.setAffinity(desktop.desk, {3});
            }
        };
        desktop.protector->expect({{deskService(), std::nullopt, {3}}});
        machine.beforeChange = [] {};
        QCOMPARE(machine.maskOf(desktop.synth) + " " + machine.maskOf(desktop.desk), "0-2 3");
    }

    void ruleKeepsNoUnitOnItsCpuAfterAWithdrawalOrRelease() {
        Desktop desktop;
        for (const bool withdraws : {false, true}) {
            desktop.protect({.cpus = {3}});
            desktop.protector->expect({{deskService(), std::nullopt, {3}}});
            desktop.admit({3}, deskService());
            if (withdraws) {
                desktop.protector->withdraw({}, deskService(), {});
                QCOMPARE(desktop.machine.maskOf(desktop.desk), "0-2");
            }
            desktop.release();
            QCOMPARE(desktop.machine.state(), desktop.untouched);
        }
    }

    void processGetsAChildCgroupAndItsNeighboursStayOff() {
        Desktop desktop;
        desktop.protect({.cpus = {2, 3}});
        desktop.admit({2, 3}, WorkloadName::of({desktop.synth}));
        QVERIFY(isWithin(cgroupOf(desktop.synth).value_or(""), sessionCgroup));
        QCOMPARE(desktop.machine.maskOf(desktop.synth), "2-3");
        QCOMPARE(desktop.protector->reconciler().news().admitted, std::vector{desktop.synth});
        QVERIFY(!desktop.machine.setAffinity(desktop.shell, {3}));
        desktop.admit({2, 3}, WorkloadName::of({desktop.pinned}));
        QCOMPARE(desktop.machine.maskOf(desktop.pinned), "3"); // Its own choice.
        desktop.release({3});
        QCOMPARE(desktop.machine.maskOf(desktop.synth), "2");
        QCOMPARE(desktop.machine.maskOf(desktop.shell), "0-1,3");
        desktop.release();
        QCOMPARE(desktop.machine.state(), desktop.untouched);
    }

    void impossibleRequestsChangeNothing() {
        Desktop desktop;
        desktop.protect({.cpus = {2, 3}}, alice());
        const std::string before = desktop.machine.state();
        const auto protecting = [&](const CpuSet& cpus, const Caller& caller) {
            return errorOf([&] { desktop.protect({.cpus = cpus}, caller); });
        };
        const auto admitting = [&](const CpuSet& cpus, const WorkloadName& subject) {
            return errorOf([&] { desktop.admit(cpus, subject); });
        };
        QVERIFY(protecting({0, 1}, alice()).contains("no housekeeping CPU"));
        QVERIFY(protecting({4}, alice()).contains("has no CPU 4"));
        QVERIFY(protecting({1, 2}, alice()).contains("overlaps"));
        QVERIFY(protecting({1, 2, 3}, bob()).contains("can grow"));
        QVERIFY(admitting({1}, deskService()).contains("Protect CPU 1 before"));
        QVERIFY(admitting({3}, WorkloadName::of({1})).contains("part of the system"));
        QVERIFY(admitting({3}, {WorkloadName::Kind::Unit, "none"}).contains("No process runs"));
        QCOMPARE(desktop.machine.state(), before);
    }

    void onlyWhatIsWhollyOnesOwnNeedsTheLesserRight() {
        Desktop desktop;
        const Pid setuid = desktop.machine.start({.name = "sudo", .uid = 1000, .isSetuid = true});
        const Pid bobs = desktop.machine.start({.name = "game", .uid = bob().uid});
        desktop.protect({.cpus = {3}}, alice());
        const auto toAdmit = [&](const Caller& caller, const WorkloadName& subject) {
            return planAdmit(desktop.journal(), caller, AdmitRequest::of({3}, subject, caller))
                .permission.action;
        };
        QCOMPARE(toAdmit(alice(), WorkloadName::of({desktop.synth})), action::admitOwn);
        QCOMPARE(toAdmit(alice(), WorkloadName::of({bobs})), action::admitAny);
        QCOMPARE(toAdmit(alice(), WorkloadName::of({setuid})), action::admitAny);
        QCOMPARE(toAdmit(alice(), deskService()), action::admitAny);
        QCOMPARE(toAdmit(bob(), WorkloadName::of({bobs})), action::admitAny);
        desktop.admit({3}, deskService());
        for (const auto& [caller, needed] :
             {std::pair(alice(), action::releaseOwn), std::pair(bob(), action::releaseAny)}) {
            const Journal& journal = desktop.journal();
            QCOMPARE(planRelease(journal.protections, caller, {}).permission.action, needed);
            QCOMPARE(planWithdraw(journal, caller, deskService()).permission.action, needed);
        }
    }

    void rightGrantedBeforeAChangeDoesNotCoverMore() {
        Desktop desktop;
        desktop.protect({.cpus = {3}}, alice());
        const Permission granted =
            planRelease(desktop.journal().protections, alice(), {}).permission;
        desktop.protect({.cpus = {2}}, bob());
        QVERIFY(attempt([&] {
                    desktop.protector->release(alice(), {}, granted);
                }).failedWith(ErrorKind::TryAgain));
        QCOMPARE(desktop.status().cpus, (CpuSet{2, 3}));
    }

    void leaseAndAdmissionEndWithTheirProcesses() {
        Desktop desktop;
        const Pid runner = desktop.machine.start({"runner"});
        const Pid command = desktop.machine.start({"command"});
        desktop.protect({.cpus = {3}, .leased = true}, {.pid = runner});
        desktop.admit({3}, WorkloadName::of({command}));
        desktop.machine.end(command);
        desktop.protector->reconcile(Depth::Quick);
        QCOMPARE(desktop.holders(), "3 partition /coreshield_3.slice");
        desktop.machine.end(runner);
        desktop.protector->reconcile(Depth::Quick);
        QCOMPARE(desktop.machine.state(), desktop.untouched);
    }

    void whatAnotherProgramBreaksIsShownAndRepaired() {
        Desktop desktop;
        desktop.protect({.cpus = {3}});
        desktop.admit({3}, deskService());
        const std::string before = desktop.machine.state();
        desktop.machine.write(cgroupFolder(serviceCgroup) / "cpuset.cpus.partition", "member");
        QCOMPARE(desktop.status().state, State::Partial);
        desktop.protector->reconcile(Depth::Quick);
        QCOMPARE(desktop.machine.state(), before);
        QCOMPARE(desktop.status().state, State::Protected);

        desktop.machine.put("proc/irq/9/smp_affinity_list", "1,3");
        desktop.protector->reconcile(Depth::Thorough);
        QCOMPARE(desktop.irq("9"), "1");
        desktop.release();
        QCOMPARE(desktop.irq("9"), "1,3"); // The latest wish of its owner.
    }

    void protectionThatTheKernelRefusesIsUndone() {
        Desktop desktop;
        desktop.machine.beforeChange = [&] {
            if (readValue(cgroupFolder("/coreshield_3.slice/cpuset.cpus.partition")) == "member" &&
                desktop.journal().protections.at(0).stage == Stage::Starting) {
                throw Error::system("Cannot write", EINVAL);
            }
        };
        QVERIFY(errorOf([&] { desktop.protect({.cpus = {3}}); }).contains("cannot be protected"));
        QCOMPARE(desktop.machine.state(), desktop.untouched);
    }

    void killAtAnyStepLeavesNothingBehind() {
        Desktop desktop;
        int kills = 0;
        for (bool wasKilled = true; wasKilled;) {
            desktop.machine.beforeChange = [left = kills]() mutable {
                if (left-- == 0) {
                    throw SimulatedKernel::Kill{};
                }
            };
            try {
                desktop.protect({.cpus = {2, 3}});
                desktop.admit({2}, WorkloadName::of({desktop.synth}));
                desktop.admit({3}, deskService());
                desktop.protector->withdraw({}, deskService(), {});
                desktop.release();
                wasKilled = false;
            } catch (const SimulatedKernel::Kill&) {
                ++kills;
            }
            desktop.machine.beforeChange = [] {};
            desktop.restart();
            QVERIFY2(desktop.status().state != State::Partial, QByteArray::number(kills));
            desktop.release();
            QVERIFY2(desktop.machine.state() == desktop.untouched,
                     (std::to_string(kills) + "\n" + desktop.machine.state()).c_str());
        }
        QVERIFY(kills > 40);
    }

    void restartKeepsWhatWasInForce() {
        Desktop desktop;
        desktop.protect({.cpus = {3}});
        desktop.admit({3}, deskService());
        const std::string before = desktop.machine.state();
        desktop.restart();
        QCOMPARE(desktop.machine.state(), before);
        QCOMPARE(Recovery::run(desktop.journalFile).released, CpuSet{3});
        QCOMPARE(desktop.machine.state(), desktop.untouched);
    }

    void recoveryFreesTheCpusWithoutAJournal() {
        Desktop desktop;
        desktop.protect({.cpus = {3}});
        desktop.admit({3}, WorkloadName::of({desktop.synth}));
        replaceFile(desktop.journalFile, "{");
        QVERIFY(!Recovery::run(desktop.journalFile).warning.empty());
        QCOMPARE(cgroupOf(desktop.synth), sessionCgroup);
        QVERIFY(desktop.machine.setAffinity(desktop.shell, {3}));
    }
};

QTEST_GUILESS_MAIN(ProtectorTest)
#include "tst_protector.moc"
