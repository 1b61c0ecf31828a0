#include "system/proc_sampler.h"
#include "system/process.h"
#include "tests/support/support.h"

#include <unistd.h>

using namespace coreshield;

namespace {

const char* const interrupts = R"(           CPU0       CPU2
  8:          1          0   IO-APIC   8-edge      rtc0
 17:          5 4294967290  2a40000.gpio:pins  11 Level     ehci_hcd:usb1, USB audio
 30:        700        800  PCI-MSIX-0000:00:02.0   1-edge      nvme0q1
NMI:          0          3   Non-maskable interrupts
CAL:         10         20   Function call interrupts
TLB:          4          5   TLB shootdowns
IPI0:2768808080         44       Rescheduling interrupts
FIQ:              usb_fiq
ERR:          0
)";

std::string statLine(const std::string& name) {
    return "77 (" + name +
           ") R 5 77 77 0 -1 69238880 0 0 0 0 1 2 0 0 20 0 1 0 4242 0 0 9 0 0 0 0 0 "
           "0 0 0 0 0 0 0 17 3 0 0 0 0 0\n";
}

} // namespace

class ProcTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void readsOddRows() {
        const auto table = CounterTable::parse(interrupts);
        QCOMPARE(table.columns, (std::vector<Cpu>{0, 2}));
        QCOMPARE(table.rows.size(), 7U);
        QCOMPARE(table.rows[1].description, "ehci_hcd:usb1, USB audio");
        QCOMPARE(table.rows[6].name, "IPI0");
        QCOMPARE(table.rows[6].counts, (std::vector<std::uint32_t>{2768808080, 44}));
        QVERIFY(CounterTable::parse("  CPU0\nERR:  7\n").rows.empty());
    }

    void samplerFollowsColumnsRowsAndWraps() {
        const FakeRoot root;
        root.write("proc/interrupts", interrupts);
        root.write("proc/softirqs", "  CPU0 CPU1 CPU2\n TIMER: 1 2 3\n");
        ProcSampler sampler(root.path());
        root.write("proc/interrupts", "  CPU0 CPU1 CPU2\n"
                                      " 17: 5 0 4  chip  audio\n" // Wrapped: 10 more.
                                      " 30: 0 0 2  chip  eth0\n"  // Another device now: 2.
                                      "NMI: 0 0 4\nCAL: 10 9 27\nTLB: 4 9 11\n");
        root.write("proc/softirqs", "  CPU0 CPU1 CPU2\n TIMER: 1 50 9\n");

        const Sample sample = sampler.sample({1, 2});
        QCOMPARE(sample.cpus[0].hardIrqs, 0U); // It has only just come online.
        const CpuSample& cpu = sample.cpus[1];
        QCOMPARE(cpu.hardIrqs, 10U + 2 + 7);
        QCOMPARE(cpu.nmis, 1U);
        QCOMPARE(cpu.softIrqs, 6U);
        QVERIFY(!cpu.contextSwitches && !cpu.time && !cpu.ownership());
    }

    void readsSwitchesFromSchedstat() {
        const auto switches = parseTaskSwitches("version 15\ncpu4 0 0 0 0 0 0 7329 952 3605\n"
                                                "domain0 f 1 2 3 4 5 6 7 8 9\ncpu5 1\n");
        QCOMPARE(switches, (std::map<Cpu, std::uint64_t>{{4, 3605}}));
    }

    void anyNameLeavesTheStatFieldsInPlace() {
        Dice dice;
        for (int round = 0; round < 2000; ++round) {
            const auto stat = TaskStat::parse(statLine(dice.text(") (\n1Z\xe2", 15)));
            QVERIFY(stat && stat->state == 'R' && stat->parent == 5 && stat->startTicks == 4242 &&
                    stat->lastCpu == 3 && stat->isKernelThread() && stat->hasFixedAffinity());
        }
    }

    void damagedFilesGiveWholeRowsOrNothing() {
        Dice dice;
        for (int round = 0; round < 3000; ++round) {
            const auto table = CounterTable::parse(dice.damaged(interrupts));
            for (const auto& row : table.rows) {
                QCOMPARE(row.counts.size(), table.columns.size());
            }
            const auto stat = TaskStat::parse(dice.damaged(statLine("name")));
            QVERIFY(!stat || stat->name.find('\n') == std::string::npos);
            const auto owner = TaskOwner::parse(dice.damaged("Tgid:\t12\nUid:\t34\t34\t34\t34\n"));
            QVERIFY(!owner || owner->uid == 34 || owner->mixedUids);
            QVERIFY(parseTaskSwitches(dice.damaged("cpu0 0 0 0 0 0 0 1 2 3\n")).size() <= 1);
        }
    }

    void readsThisProcess() {
        const auto self = static_cast<Pid>(getpid());
        QCOMPARE(requireProcess(self), "tst_proc");
        QCOMPARE(TaskOwner::read(self).value_or(TaskOwner{.uid = 12345}).uid, getuid());
        QVERIFY(errorOf([] { requireProcess(5'000'000); }).contains("no process 5000000"));
    }
};

QTEST_GUILESS_MAIN(ProcTest)
#include "tst_proc.moc"
