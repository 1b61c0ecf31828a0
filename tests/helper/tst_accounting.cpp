// From the eBPF counters to a sample, in the states that a live test cannot hold still.
#include "helper/ebpf/cpu_ledger.h"
#include "helper/monitoring/intruder_log.h"
#include "tests/support/support.h"

using namespace coreshield;

namespace {

constexpr std::size_t picked = 1;

/// Watched since 1000, and running task 7, which belongs to the picked workload.
CpuSnapshot running(std::uint64_t now) {
    CpuSnapshot snapshot{.monotonicNs = now,
                         .running = TaskReading{{.pid = 7, .tid = 7}, 1U << picked}};
    snapshot.state.task.start = snapshot.state.task.start_monotonic = 1000;
    return snapshot;
}

std::array<std::uint64_t, 5> split(const CpuReading& reading) {
    const TimeSplit time = reading.sample.time.value_or(TimeSplit{});
    return {time.taskNs, time.softIrqNs, time.hardIrqNs, time.nmiNs, time.idleNs};
}

using Split = std::array<std::uint64_t, 5>;

} // namespace

class AccountingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void silentCoreStillAccruesTime() {
        CpuLedger ledger;
        QCOMPARE(split(ledger.advance(running(1100), {}, {})), (Split{100, 0, 0, 0, 0}));
        const CpuReading next = ledger.advance(running(1350), {}, {});
        QCOMPARE(next.tasks.at(0).usage.runNs, 250U);
        QCOMPARE(next.workloads[picked].runNs, 250U);
        QCOMPARE(next.workloads[picked].stolenNs, 0U);
    }

    void nestedTimeGoesToTheInnermost() {
        // A soft IRQ since 1040, a hard IRQ inside it since 1070, and a 5 ns NMI inside that.
        CpuSnapshot snapshot = running(1100);
        snapshot.state.soft = {.running = 1, .start = 1040};
        snapshot.state.hard = {.depth = 1, .start = 1070};
        snapshot.state.nmi.total = {1, 5};
        const CpuReading reading = CpuLedger().advance(snapshot, {}, {});
        QCOMPARE(split(reading), (Split{40, 30, 25, 5, 0}));
        QCOMPARE(reading.sample.intervalNs, 100U);
        QCOMPARE(reading.workloads[picked].stolenNs, 60U);
    }

    void threadOfAnIrqCountsAsThatIrq() {
        CpuSnapshot snapshot = running(1100);
        snapshot.state.task = {.start = 1060, .start_monotonic = 1065, .task_ns = 60};
        snapshot.state.hard.total = {2, 5};
        const std::map<std::uint32_t, cs_task> tasks{
            {90, {.switches = 2, .run_ns = 50, .name = "irq/24-eth0", .kernel = 1}},
            {91, {.switches = 1, .run_ns = 10, .name = "irq/25-mine"}}};
        const CpuReading reading = CpuLedger().advance(snapshot, tasks, {{24, {2, 5}}});
        QCOMPARE(split(reading), (Split{45, 0, 55, 0, 0}));
        const InterruptUsage& row = reading.sample.hardSources.at(0);
        QVERIFY(row.name == "24" && row.count == 2 && row.ns == 55);
        QCOMPARE(reading.tasks.size(), 2U); // A program can call itself anything.
    }

    void waitIsChargedWhileItLasts() {
        CpuSnapshot snapshot = running(1100);
        snapshot.running = TaskReading{{.pid = 9, .tid = 9}};
        snapshot.state.workloads[picked] = {.waiting_since = 1060, .waiters = {0, 7}};
        snapshot.state.workloads[picked + 1] = {.waiting_since = 1010}; // Asleep since.
        const CpuReading reading = CpuLedger().advance(snapshot, {}, {});
        QCOMPARE(reading.workloads[picked].stolenNs, 40U);
        QCOMPARE(reading.workloads[picked + 1].stolenNs, 0U);
    }

    void switchBetweenTableAndSnapshotCountsOnce() {
        CpuLedger ledger;
        QCOMPARE(ledger.advance(running(1100), {}, {}).tasks.at(0).usage.runNs, 100U);
        CpuSnapshot idle{.monotonicNs = 1200};
        idle.state.task = {.start = 1150, .start_monotonic = 1150, .switches = 1, .task_ns = 150};
        const CpuReading stale = ledger.advance(idle, {}, {});
        QCOMPARE(split(stale), (Split{50, 0, 0, 0, 50}));
        QVERIFY(stale.tasks.empty());
        const CpuReading caughtUp = ledger.advance(idle, {{7, {.switches = 1, .run_ns = 150}}}, {});
        QCOMPARE(caughtUp.tasks.at(0).usage.runNs, 50U);
    }

    void offlineTimeIsAPartOfItsOwn() {
        CpuSnapshot away{.monotonicNs = 1500};
        away.state.task = {.offline = 1, .start = 1100, .start_monotonic = 1100, .task_ns = 100};
        const CpuReading reading = CpuLedger().advance(away, {}, {});
        QCOMPARE(split(reading), (Split{100, 0, 0, 0, 0}));
        QVERIFY(reading.sample.offlineNs == 400U && reading.sample.intervalNs == 500);
    }

    void intervalsAddUpToTheClockEvenAfterASwitchWasMissed() {
        CpuLedger ledger;
        QCOMPARE(ledger.advance(running(1110), {}, {}, 1100).sample.intervalNs, 100U);
        CpuSnapshot idle{.monotonicNs = 1205}; // It turns out that task 7 never ran.
        idle.state.task = {.start = 1150, .start_monotonic = 1150, .idle_ns = 150};
        QCOMPARE(split(ledger.advance(idle, {}, {}, 1200)), (Split{0, 0, 0, 0, 100}));
    }

    void workloadPickedLaterStartsThen() {
        CpuLedger ledger;
        ledger.restartWorkload(picked, running(1500));
        QCOMPARE(ledger.advance(running(1600), {}, {}).workloads[picked].runNs, 100U);
    }

    void hypervisorVectorsKeepTheirProcNames() {
        CpuSnapshot snapshot = running(1100);
        snapshot.state.vectors[CS_VECTOR_HYPERV_TIMER] = {3, 30};
        snapshot.state.vectors[CS_VECTOR_POSTED_WAKEUP] = {1, 10};
        const auto rows = CpuLedger().advance(snapshot, {}, {}).sample.hardSources;
        QCOMPARE(rows.size(), 2U);
        QCOMPARE(rows[0].name + rows[1].name, "HVSPIW");
    }

    void cappingTasksLosesNoTime() {
        Dice dice;
        Sample total;
        std::uint64_t runNs = 0;
        for (int round = 0; round < 300; ++round) {
            const Pid pid = 1 + dice.below(50);
            const TaskUsage task{.pid = pid, .tid = pid, .runNs = dice.below(1000)};
            runNs += task.runNs;
            total.add({.cpus = {{.cpu = 3, .tasks = {task}}}}, 8);
        }
        const auto& tasks = total.cpus.at(0).tasks;
        QCOMPARE(tasks.size(), 9U);
        QCOMPARE(tasks.back().tid, 0U);
        for (const TaskUsage& task : tasks) {
            runNs -= task.runNs;
        }
        QCOMPARE(runNs, 0U);
    }

    void intruderListIsBoundedAndCountsWhatItDrops() {
        IntruderLog log;
        log.add({.pid = 1, .name = "loop", .lastUnixMs = 98, .lastMonotonicNs = 1});
        log.add({.pid = 1, .name = "loop", .lastUnixMs = 99, .lastMonotonicNs = 2});
        QCOMPARE(log.takeNews().value_or(IntruderReport{}).intruders.at(0).count, 2U);
        QVERIFY(!log.takeNews());
        for (Pid pid = 2; pid <= IntruderReport::maxRows + 1; ++pid) {
            log.add(
                {.pid = pid, .lastUnixMs = 10, .lastMonotonicNs = 10}); // The clock was set back.
        }
        QCOMPARE(log.report().intruders.size(), IntruderReport::maxRows);
        QCOMPARE(log.report().lostEvents, 2U);
    }
};

QTEST_GUILESS_MAIN(AccountingTest)
#include "tst_accounting.moc"
