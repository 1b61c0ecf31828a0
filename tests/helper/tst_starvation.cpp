// Which kernel threads count as starved, on a folder that stands in for /proc.
#include "helper/protection/starvation.h"
#include "tests/support/support.h"

#include <fmt/format.h>

using namespace coreshield;
using namespace std::chrono_literals;

namespace {

struct Task {
    const char* name;
    Cpu cpu = 3;
    int priority = 20;
    bool isKernel = true;
    int switches = 0;
};

/// All its tasks are runnable, and bound to their CPU.
struct Scheduler : Kernel {
    Scheduler() {
        root = folder.path();
        replaceKernel(*this);
    }

    void put(Pid tid, const Task& task) {
        cpus[tid] = task.cpu;
        folder.write(fmt::format("proc/{0}/task/{0}/stat", tid),
                     fmt::format("{} ({}) R 2 0 0 0 0 {} 0 0 0 0 0 0 0 0 {} 0 1 0 7 0 0 0 0 0 0 0 "
                                 "0 0 0 0 0 0 0 0 0 {}",
                                 tid, task.name, task.isKernel ? 0x00200000 : 0, task.priority,
                                 task.cpu));
        folder.write(fmt::format("proc/{}/status", tid),
                     fmt::format("voluntary_ctxt_switches:\t{}\n", task.switches));
    }

    std::optional<CpuSet> affinityOf(Pid tid) const override { return CpuSet{cpus.at(tid)}; }
    std::optional<Scheduling> schedulingOf(Pid tid) const override { return policies.at(tid); }
    bool setScheduling(Pid tid, const Scheduling& scheduling) override {
        policies[tid] = scheduling;
        calls += fmt::format("{}={}/{}{} ", tid, scheduling.priority, scheduling.nice,
                             exists(journal) ? "" : "!");
        return true;
    }

    std::string starvedAt(std::chrono::milliseconds time) {
        std::string text;
        for (const StarvedThread& each :
             detector.look({3}, 1500ms, StarvationDetector::Clock::time_point(time))) {
            text += fmt::format("{} by {};", each.stat.name, each.hog.stat.name);
        }
        return text;
    }

    FakeRoot folder;
    Path journal = folder.path() / "turn.json";
    std::map<Pid, Cpu> cpus;
    std::map<Pid, Scheduling> policies;
    std::string calls; // "!" marks one that is not journalled.
    StarvationDetector detector;
};

} // namespace

class StarvationTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void onlyAThreadThatWaitsLongForARealTimeTaskIsStarved() {
        Scheduler machine;
        machine.put(30, {"kworker/3:1"});
        machine.put(31, {"served"});
        machine.put(32, {"irq/24-eth0", 3, -51});
        machine.put(33, {"kworker/2:1", 2});
        machine.put(40, {"batch", 3, 20, false});
        QCOMPARE(machine.starvedAt(0s), "");
        QCOMPARE(machine.starvedAt(2s), "");
        machine.put(41, {"loop", 3, -11, false});
        machine.put(42, {"unprotected", 2, -11, false});
        QCOMPARE(machine.starvedAt(3s), "");
        QCOMPARE(machine.starvedAt(4s), "");
        machine.put(31, {.name = "served", .switches = 1}); // By the kernel's fair server.
        QCOMPARE(machine.starvedAt(4500ms), "kworker/3:1 by loop;");
        QCOMPARE(machine.starvedAt(5s), "");
    }

    void turnOutranksTheHogAndIsJournalled() {
        Scheduler machine;
        machine.put(30, {"kworker/3:1H"});
        machine.put(41, {"loop", 3, -100, false});
        const auto turnAgainst = [&](std::uint32_t priority) {
            machine.policies = {{30, {.nice = -20}},
                                {41, {.policy = Scheduling::fifo, .priority = priority}}};
            giveTurn({30, {.startTicks = 7}, {{41, 41}, {.startTicks = 7}}}, machine.journal);
            return std::exchange(machine.calls, {});
        };
        QCOMPARE(turnAgainst(98), "30=99/0 30=0/-20 ");
        QCOMPARE(turnAgainst(99), "30=99/0 41=98/0 30=0/-20 41=99/0 ");
        QVERIFY(!exists(machine.journal));
        machine.journal = machine.folder.path() / "missing/turn.json";
        QCOMPARE(turnAgainst(98), "30=99/0! 30=0/-20! ");
    }
};

QTEST_GUILESS_MAIN(StarvationTest)
#include "tst_starvation.moc"
