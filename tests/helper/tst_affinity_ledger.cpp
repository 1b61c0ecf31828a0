// Four CPUs. Each test plays the masks that a kernel leaves, and checks the corrections.
#include "helper/protection/affinity_ledger.h"

#include <QTest>

using namespace coreshield;

namespace {

using Masks = std::map<Pid, CpuSet>;

TaskMask task(Pid pid, const char* mask, Pid parent = 1, std::uint64_t started = 0) {
    return {.id = {pid, pid},
            .stat = {.parent = parent, .startTicks = started + pid},
            .mask = CpuSet::fromKernel(mask)};
}

Machine machine(const CpuSet& online = {0, 1, 2, 3}) {
    return {.possible = {0, 1, 2, 3}, .online = online};
}

/// One change of protection: the masks before it, and as the kernel leaves them.
Masks change(AffinityLedger& ledger, const std::vector<TaskMask>& before, const CpuSet& wasReserved,
             std::vector<TaskMask> after, const CpuSet& reserved, const Machine& cpus = machine()) {
    ledger.capture(before, cpus, wasReserved);
    ledger.disturbed = true;
    ledger.capture(after, cpus, reserved);
    Masks corrections = ledger.correct(after, cpus, reserved);
    for (TaskMask& each : after) {
        each.mask = corrections.contains(each.id.tid) ? corrections.at(each.id.tid) : each.mask;
    }
    ledger.capture(after, cpus, reserved);
    ledger.disturbed = false;
    return corrections;
}

/// With isolcpus=2-3, and process 10 pinned to CPU 1, CPU 3 is protected on Linux 6.1.
AffinityLedger protectedLedger() {
    AffinityLedger ledger;
    change(ledger, {task(1, "0-1", 0), task(10, "1")}, {}, {task(1, "0-2", 0), task(10, "0-2")},
           {3});
    return ledger;
}

/// Releases, on a kernel that then resets every mask.
Masks release(AffinityLedger ledger, const std::vector<TaskMask>& before) {
    auto after = before;
    for (TaskMask& each : after) {
        each.mask = {0, 1, 2, 3};
        each.admitted = false;
    }
    return change(ledger, before, {3}, after, {});
}

} // namespace

class AffinityLedgerTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void pinningOutlastsASiblingThatWasOffline() {
        AffinityLedger ledger;
        ledger.capture({task(1, "0-3", 0), task(10, "2"), task(11, "1-2")}, machine(), {});
        ledger.disturbed = true;
        ledger.capture({task(1, "0-1", 0), task(10, "0-1"), task(11, "1")}, machine({0, 1, 3}),
                       {3});
        const std::vector released{task(1, "0-3", 0), task(10, "0-1,3"), task(11, "1")};
        ledger.capture(released, machine(), {});
        QCOMPARE(ledger.correct(released, machine(), {}), (Masks{{10, {2}}, {11, {1, 2}}}));
    }

    void protectKeepsPinningAndIsolation() {
        AffinityLedger ledger;
        QCOMPARE(change(ledger, {task(1, "0-1", 0), task(10, "1,3"), task(11, "3")}, {},
                        {task(1, "0-2", 0), task(10, "0-2"), task(11, "0-2")}, {3}),
                 (Masks{{1, {0, 1}}, {10, {1}}, {11, {0, 1}}}));
    }

    void childrenGetTheirCreatorsMask() {
        QCOMPARE(release(protectedLedger(),
                         {task(1, "0-1", 0), task(10, "1"), task(20, "1", 10), task(21, "0-1")}),
                 (Masks{{1, {0, 1}}, {10, {1}}, {20, {1}}, {21, {0, 1}}}));
    }

    void newServiceWidenedByTheKernelReturnsToIsolation() {
        QCOMPARE(release(protectedLedger(), {task(1, "0-1", 0), task(30, "0-2")}).at(30),
                 (CpuSet{0, 1}));
    }

    void ownersChoiceWins() {
        QCOMPARE(release(protectedLedger(), {task(1, "0-1", 0), task(10, "2")}).at(10), CpuSet{2});
    }

    void resetByAnInvalidPartitionIsNoChoice() {
        QCOMPARE(release(protectedLedger(), {task(1, "0-3", 0), task(10, "0-3")}).at(10),
                 CpuSet{1});
    }

    void reusedPidIsAStranger() {
        QCOMPARE(release(protectedLedger(), {task(1, "0-1", 0), task(10, "0-1", 1, 500)}).at(10),
                 (CpuSet{0, 1}));
    }

    void cpuThatComesOnlineMeanwhileIsKept() {
        AffinityLedger ledger;
        change(ledger, {task(1, "0-1,3", 0)}, {}, {task(1, "0-1", 0)}, {3}, machine({0, 1, 3}));
        QCOMPARE(release(ledger, {task(1, "0-2", 0)}), (Masks{{1, {0, 1, 2, 3}}}));
    }

    void whatTheKernelGivesBackStays() {
        // Born meanwhile: 20 asked for 2-3, and 21 for exactly what was left.
        AffinityLedger ledger;
        change(ledger, {task(1, "0-3", 0)}, {}, {task(1, "0-2", 0)}, {3});
        QCOMPARE(change(ledger, {task(1, "0-2", 0), task(20, "2"), task(21, "0-2")}, {3},
                        {task(1, "0-2", 0), task(20, "2-3"), task(21, "0-2")}, {}),
                 (Masks{{1, {0, 1, 2, 3}}, {21, {0, 1, 2, 3}}}));
    }

    void maskThatTheHelperSetIsNotMistakenForARequest() {
        // isolcpus=2 on Linux 6.12, which remembers the correction made at protect.
        AffinityLedger ledger;
        change(ledger, {task(1, "0-1,3", 0)}, {}, {task(1, "0-2", 0)}, {3});
        QCOMPARE(change(ledger, {task(1, "0-1", 0)}, {3}, {task(1, "0-1", 0)}, {}),
                 (Masks{{1, {0, 1, 3}}}));
    }

    void everyoneIsAskedOffEvenIfAPartitionHasDoneIt() {
        AffinityLedger ledger;
        QCOMPARE(change(ledger, {task(1, "0-3", 0), task(10, "1")}, {},
                        {task(1, "0-2", 0), task(10, "1")}, {3}),
                 (Masks{{1, {0, 1, 2}}}));
        QVERIFY(ledger.correct({task(1, "0-2", 0)}, machine(), {3}).empty());
    }

    void cpuThatIsReleasedWhileOfflineIsOwed() {
        AffinityLedger ledger;
        change(ledger, {task(1, "0-3", 0)}, {}, {task(1, "0-2", 0)}, {3});
        QCOMPARE(
            change(ledger, {task(1, "0-2", 0)}, {3}, {task(1, "0-2", 0)}, {}, machine({0, 1, 2})),
            (Masks{{1, {0, 1, 2, 3}}}));
        QCOMPARE(ledger.owed, CpuSet{3});
    }

    void requestThatTheGuardTrimmedIsGrantedAtRelease() {
        AffinityLedger ledger = protectedLedger();
        ledger.requests[10] = {0, 3};
        QCOMPARE(release(ledger, {task(1, "0-1", 0), task(10, "0")}).at(10), (CpuSet{0, 3}));
    }

    void childInANarrowCpusetLosesTheMaskThatItInherited() {
        std::vector tasks{task(1, "0-1", 0), task(20, "2")};
        tasks[1].confined = true;
        AffinityLedger ledger = protectedLedger();
        QCOMPARE(change(ledger, tasks, {3}, tasks, {}).at(20), (CpuSet{0, 1, 2, 3}));
    }

    void workloadIsLeftAloneUntilRelease() {
        AffinityLedger ledger = protectedLedger();
        std::vector tasks{task(1, "0-1", 0), task(10, "3")};
        tasks[1].admitted = true;
        QVERIFY(ledger.correct(tasks, machine(), {3}).empty());
        QCOMPARE(release(ledger, tasks).at(10), CpuSet{1});
    }
};

QTEST_GUILESS_MAIN(AffinityLedgerTest)
#include "tst_affinity_ledger.moc"
