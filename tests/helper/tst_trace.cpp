// From events to named interruptions, and on to gaps.
#include "helper/ebpf/name_resolver.h"
#include "helper/monitoring/redactor.h"
#include "model/trace_formatter.h"
#include "system/kernel.h"
#include "tests/support/support.h"
#include "tools/probe/gap_matcher.h"
#include "tools/probe/probe_loop.h"

#include <QRegularExpression>
#include <random>

using namespace coreshield;

namespace {

constexpr std::uint64_t us = 1000;
constexpr cs_actor workload{.pid = 10, .tid = 10, .name = "loop"};
constexpr cs_actor rival{.pid = 4'000'000, .tid = 4'000'001, .uid = 7, .name = "rival"};
constexpr cs_actor idle{.flags = CS_ACTOR_IDLE};

/// One CPU, on which workload 0 runs at time 0.
struct Script {
    Script() { builder.restart({.running = workload, .isWorkload = true}); }

    void at(std::uint64_t ns, cs_event_kind kind, std::uint32_t id = 0, std::uint64_t detail = 0,
            const cs_actor& first = {}, const cs_actor& second = {}) {
        builder.add({{ns, detail, id, static_cast<__u16>(kind), lost}, {first, second}});
    }

    void irq(std::uint64_t from, std::uint64_t to, std::uint32_t source = CS_VECTOR_LOCAL_TIMER) {
        at(from, CS_EVENT_HARD_ENTER, source);
        at(to, CS_EVENT_HARD_LEAVE);
    }

    void hand(std::uint64_t ns, const cs_actor& from, const cs_actor& to, bool waits) {
        at(ns, CS_EVENT_SWITCH, to.pid == workload.pid ? 1 : 0, waits ? 1 : 0, from, to);
    }

    Interruptions until(std::uint64_t ns) {
        NameResolver resolver({3}, [](std::uint64_t address) {
            return address == 1 ? "tick_nohz_handler" : "0xffffffff81000000";
        });
        Interruptions named = resolver.name(builder.batch(ns, lost), 3);
        named.tidy();
        return named;
    }

    InterruptionBuilder builder{0, 0};
    __u16 lost = 0;
};

QString timelineOf(const Interruption& record) {
    QStringList segments;
    for (const Segment& segment : record.timeline) {
        segments << QString("%1%2 %3")
                        .arg(QString(segment.depth, u'>'), segment.cause.label().c_str())
                        .arg(segment.ownNs / us);
    }
    return segments.join(", ");
}

} // namespace

class TraceTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void preemptionIsOneInterruptionOfNestedCauses() {
        Script cpu;
        cpu.irq(100 * us, 105 * us);
        cpu.at(106 * us, CS_EVENT_SOFT_ENTER, 1);
        cpu.at(110 * us, CS_EVENT_SOFT_LEAVE);
        cpu.hand(112 * us, workload, {.pid = rival.pid, .tid = rival.tid, .name = "sh"}, true);
        cpu.irq(150 * us, 153 * us, CS_VECTOR_RESCHEDULE);
        cpu.hand(180 * us, rival, workload, false);
        const Interruptions found = cpu.until(1000 * us);
        QCOMPARE(found.lengths.count, 1U);
        QCOMPARE(found.lengths.maxNs, 80 * us);
        QCOMPARE(found.foreignSwitches, 1U);
        QCOMPARE(
            timelineOf(found.records.at(0)),
            "Local timer 5, Leaving the interrupt 1, Soft IRQ TIMER 4, Leaving the interrupt 2, "
            "rival 65, >Rescheduling 3");
    }

    void softIrqThatIsPreemptedByAnIrqThreadIsOneInterruption() {
        const FakeRoot machine;
        kernel().root = machine.path();
        machine.write("sys/kernel/irq/24/actions", "eth0");
        constexpr cs_actor handler{
            .pid = 90, .tid = 90, .flags = CS_ACTOR_KERNEL, .name = "irq/24-eth0"};
        Script cpu;
        cpu.at(100 * us, CS_EVENT_SOFT_ENTER, 3);
        cpu.at(110 * us, CS_EVENT_SOFT_LEAVE);
        cpu.hand(110 * us, workload, handler, true);
        cpu.hand(130 * us, handler, workload, false);
        cpu.at(130 * us, CS_EVENT_SOFT_ENTER, 3, 1);
        cpu.at(135 * us, CS_EVENT_SOFT_LEAVE);
        QCOMPARE(timelineOf(cpu.until(1000 * us).records.at(0)),
                 "Soft IRQ NET_RX 10, IRQ 24 (eth0) 20, Soft IRQ NET_RX 5");
    }

    void ipiOnAnIrqLineHasItsSenderAndNoDeviceAdvice() {
        const FakeRoot machine;
        kernel().root = machine.path();
        machine.write("sys/kernel/irq/2/actions", "IPI");
        machine.write("sys/kernel/irq/2/hwirq", "1");
        machine.write("sys/kernel/irq/11/actions", "arch_timer");
        machine.write("sys/kernel/irq/55/actions", "resched3");
        Script cpu;
        cpu.builder = InterruptionBuilder(0, 0, IpiLines::find());
        cpu.builder.restart({.running = workload, .isWorkload = true});
        cpu.at(10 * us, CS_EVENT_IPI, CS_VECTOR_CALL_FUNCTION, 0, rival);
        cpu.irq(20 * us, 60 * us, CS_VECTORS + 2);
        cpu.at(110 * us, CS_EVENT_IPI, CS_VECTOR_CALL_FUNCTION, 0,
               {.pid = 50, .flags = CS_ACTOR_KERNEL, .name = "ksmd"});
        cpu.irq(120 * us, 150 * us, CS_VECTORS + 2);
        cpu.at(210 * us, CS_EVENT_IPI, CS_VECTOR_RESCHEDULE, 0, {.pid = 51, .name = "ksmd"});
        cpu.irq(220 * us, 240 * us, CS_VECTORS + 55);
        cpu.irq(320 * us, 330 * us, CS_VECTORS + 11);
        QStringList seen;
        for (const Interruption& record : cpu.until(1000 * us).records) {
            const Segment& ipi = record.timeline.at(0);
            seen << QString::fromStdString(ipi.cause.name + " " + ipi.actor.value_or(Actor{}).name +
                                           ": " + ipi.cause.advice(false).substr(0, 16));
        }
        seen.sort();
        QCOMPARE(seen,
                 (QStringList{"11 : A timer fires on", "55 ksmd: Another CPU woke",
                              "IPI1 ksmd: KSM merges equal", "IPI1 rival: Another CPU made"}));
    }

    void workloadThatRanInBetweenHadTwo() {
        Script cpu;
        cpu.irq(100 * us, 105 * us);
        cpu.irq(107 * us, 110 * us);
        cpu.hand(130 * us, workload, rival, true);
        cpu.hand(140 * us, rival, workload, false);
        cpu.irq(140 * us, 141 * us);
        QCOMPARE(cpu.until(1000 * us).lengths.count, 4U);
    }

    void sleeperIsChargedFromItsWakeUpUntilItLeaves() {
        Script cpu;
        cpu.hand(10 * us, workload, idle, false);
        cpu.irq(20 * us, 30 * us);
        cpu.at(100 * us, CS_EVENT_HARD_ENTER);
        cpu.at(104 * us, CS_EVENT_WAITING, 1, 1);
        cpu.at(106 * us, CS_EVENT_HARD_LEAVE);
        cpu.hand(111 * us, idle, rival, true);
        QCOMPARE(cpu.until(120 * us).openNs, 16 * us);
        cpu.at(130 * us, CS_EVENT_WAITING, 1, 0); // It is moved to another CPU.
        const Interruptions found = cpu.until(140 * us);
        QCOMPARE(found.lengths.totalNs, 26 * us);
        QCOMPARE(timelineOf(found.records.at(0)), "Waking from idle 5, >Local timer 2, rival 19");
    }

    void causesAreNamedAndAddressesAreNot() {
        Script cpu;
        cpu.at(10 * us, CS_EVENT_HARD_ENTER, CS_VECTOR_LOCAL_TIMER, 4);
        cpu.at(11 * us, CS_EVENT_FUNCTION, 0, 2);
        cpu.at(12 * us, CS_EVENT_FUNCTION, 0, 1);
        cpu.at(40 * us, CS_EVENT_HARD_LEAVE);
        cpu.at(90 * us, CS_EVENT_IPI, CS_VECTOR_CALL_FUNCTION, 0, rival);
        cpu.at(100 * us, CS_EVENT_HARD_ENTER, CS_VECTOR_CALL_FUNCTION);
        cpu.at(101 * us, CS_EVENT_TLB_SHOOTDOWN);
        cpu.at(120 * us, CS_EVENT_HARD_LEAVE);
        cpu.irq(200 * us, 210 * us, CS_VECTOR_CALL_FUNCTION);
        cpu.at(300 * us, CS_EVENT_NMI, 0, 5 * us);
        const auto records = cpu.until(1000 * us).records;
        const auto segment = [&](std::size_t index) { return records.at(index).timeline.at(0); };
        QCOMPARE(segment(0).cause.functions, std::vector<std::string>{"tick_nohz_handler"});
        QCOMPARE(segment(0).cause.reason, Reason::TickSeveralTasks);
        QVERIFY(segment(1).cause.reason == Reason::TlbShootdown &&
                segment(1).actor.value_or(Actor{}).tid == rival.tid);
        QVERIFY(segment(2).cause.reason == Reason::FunctionCall && !segment(2).actor);
        QCOMPARE(timelineOf(records.at(3)), "NMI 5");
    }

    void lossNeverMakesAnInterruptionUp() {
        Script cpu;
        cpu.hand(10 * us, workload, rival, true);
        cpu.irq(12 * us, 15 * us);
        ++cpu.lost;
        cpu.irq(500 * us, 510 * us);
        QVERIFY(cpu.builder.isBlind());
        cpu.hand(600 * us, workload, rival, true);
        cpu.hand(607 * us, rival, workload, false);
        cpu.at(700 * us, CS_EVENT_HARD_ENTER);
        ++cpu.lost;
        const Interruptions found = cpu.until(9000 * us);
        QCOMPARE(found.worstNs(), 7 * us);
        QCOMPARE(found.lengths.totalNs, 12 * us); // The first, as far as it was seen.
    }

    void ownSoftIrqsDoNotGrowIntoOneInterruption() {
        Script cpu;
        cpu.irq(0, 150 * us);
        for (std::uint64_t ns = 151 * us; ns < 651 * us; ns += 5 * us) {
            cpu.at(ns, CS_EVENT_SOFT_ENTER, 3);
            cpu.at(ns + (2 * us), CS_EVENT_SOFT_LEAVE);
        }
        const Interruptions found = cpu.until(650 * us);
        QCOMPARE(found.lengths.maxNs, 153 * us);
        QCOMPARE(found.lengths.count, 99U);
        QCOMPARE(found.openNs, 2 * us); // The last may still go on.
    }

    void throttlingIsAFlawAndSleepIsNot() {
        Script cpu;
        cpu.hand(10 * us, workload, idle, false);
        cpu.hand(20 * us, idle, workload, false);
        QVERIFY(!cpu.until(30 * us).flaw());
        cs_actor runnable = workload;
        runnable.flags = CS_ACTOR_RUNNABLE;
        cpu.hand(40 * us, runnable, idle, false);
        QVERIFY(cpu.until(50 * us).flaw());
    }

    void switchThatTheKernelWithholdsIsCountedAndNotGuessed() {
        Script cpu;
        cpu.hand(10 * us, workload, rival, true);
        cpu.hand(900 * us, workload, rival, true);
        cpu.hand(907 * us, rival, workload, false);
        const Interruptions found = cpu.until(9000 * us);
        QCOMPARE(found.lengths.totalNs, 7 * us);
        QVERIFY(found.missedSwitches == 1 && found.flaw());
    }

    /// Also with ends and beginnings missing, as when the kernel withholds an event.
    void anyEventsAddUpAndStayWithinTheLimits() {
        Dice dice;
        Script cpu;
        Interruptions total;
        std::uint64_t now = 0;
        cs_actor running = workload;
        for (int round = 0; round < 40'000; ++round) {
            now += dice.below(30 * us);
            cs_actor task = dice.below(round < 20'000 ? 2 : 200) == 0 ? workload : rival;
            task.uid = dice.below(500);
            if (const auto kind = static_cast<cs_event_kind>(dice.below(CS_EVENT_IPI + 1));
                kind == CS_EVENT_SWITCH) {
                cpu.hand(now, std::exchange(running, task), task, true);
            } else {
                cpu.at(now, kind, dice.below(4), kind == CS_EVENT_WAITING ? 1 : dice.below(3),
                       task);
            }
            if (round % 10'000 == 9999) {
                total += cpu.until(now);
                total.tidy();
            }
        }
        std::uint64_t ofCauses = 0;
        for (const CauseTally& tally : total.causes) {
            ofCauses += tally.lengths.totalNs;
            QVERIFY(!tally.advice.empty());
        }
        QCOMPARE(ofCauses, total.lengths.totalNs);
        QVERIFY(total.lengths.totalNs <= now);
        QCOMPARE(total.causes.size(), Interruptions::maxCauses);
        QCOMPARE(total.records.size(), Interruptions::maxRecords);
        QCOMPARE(total.records[0].lengthNs, total.lengths.maxNs);
        QCOMPARE(total.records[0].timeline.size(), Interruption::maxSegments);
    }

    void hidepidHidesCausesSendersAndStarts() {
        Script cpu;
        cpu.hand(10 * us, workload, rival, true);
        cpu.hand(90 * us, rival, workload, false);
        const Sample sample{
            .cpus = {{.interruptions = cpu.until(1000 * us)}},
            .starts = StartLog{{{.actor = {.uid = 7}, .parentName = "sshd", .parentUid = 0}}}};
        for (const Uid redactor : {7U, 8U}) {
            const Sample seen = Redactor(redactor, true).redact(sample);
            const Interruptions found = seen.cpus[0].interruptions.value_or(Interruptions{});
            const Segment& segment = found.records.at(0).timeline.at(0);
            const std::string name = redactor == 7 ? "rival" : "(hidden)";
            const Actor actor = segment.actor.value_or(Actor{});
            QVERIFY(found.causes[0].cause.name == name && segment.cause.name == name &&
                    actor.name == name);
            QCOMPARE(actor.pid != 0, redactor == 7);
            const auto starts = seen.starts.value_or(StartLog{}).programs;
            QVERIFY(redactor == 7 ? starts.at(0).parentName == "(hidden)" : starts.empty());
        }
    }

    void gapsAreExplainedOnlyWhereTheyMeetAnInterruption() {
        GapMatcher ledger;
        ledger.add(Gap{100, 50});
        ledger.add(Gap{300, 80});
        ledger.add(Gap{500, 20});
        ledger.add(Interruption{490, 25, {{.cause = {.name = "late"}}}});
        ledger.add(Interruption{110, 10, {{.cause = {.name = "small"}, .ownNs = 10}}});
        ledger.add(Interruption{125, 20, {{.cause = {.name = "large"}, .ownNs = 20}}});
        ledger.settle(510);
        QCOMPARE(ledger.account().longest.size(), 2U);
        ledger.settle(520);
        const GapAccount account = ledger.account();
        QCOMPARE(std::tuple(account.explainedNs, account.aroundNs, account.silentNs),
                 std::tuple(45U, 25U, 80U));
        QVERIFY(!account.longest[0].cause &&
                account.longest[1].cause.value_or(Cause{}).name == "large");
    }

    void hostsTickIsToldFromChance() {
        const auto partsWith = [](std::uint64_t jitterNs) {
            std::mt19937_64 dice(3);
            GapMatcher matcher;
            for (std::uint64_t ns = 1000 * us; ns <= 1'000'000 * us; ns += 1000 * us) {
                matcher.add(Gap{ns + (dice() % jitterNs), 8 * us});
            }
            matcher.add(Gap{2'000'000 * us, 10 * us});
            matcher.add(Interruption{2'000'005 * us, 3 * us, {{.cause = {.name = "LOC"}}}});
            matcher.settle(UINT64_MAX);
            QStringList parts;
            for (const GapPart& part : partsOf(matcher.account(), true)) {
                parts << QString("%1 %2").arg(part.id.c_str()).arg(part.ns / us);
            }
            return parts.join(", ");
        };
        const QString around = "interruptions 3, entering 2, leaving 2, hypervisor-exit 3, ";
        QCOMPARE(partsWith(4 * us), around + "periodic 7992, unexplained 8");
        QCOMPARE(partsWith(900 * us), around + "unexplained 8000");
    }

    void adviceNeverAsksToProtectAProtectedCore() {
        for (const Cause& cause :
             {Cause{CauseKind::Task}, Cause{CauseKind::KernelThread}, Cause{CauseKind::Idle},
              Cause{CauseKind::Nmi}, Cause{CauseKind::Other},
              Cause{CauseKind::HardIrq, "24", "eth0"},
              Cause{.kind = CauseKind::HardIrq, .reason = Reason::Reschedule},
              Cause{.kind = CauseKind::HardIrq, .reason = Reason::TickSeveralTasks}}) {
            const QRegularExpression asks("[Pp]rotect (the core|it)|Protection moves");
            QVERIFY(QString(cause.advice(false).c_str()).contains(asks));
            QVERIFY2(!QString(cause.advice(true).c_str()).contains(asks), cause.label().c_str());
        }
    }

    void aGapKeepsItsPlaceIfAnotherFollows() {
        const auto tickNs = measureTscNs();
        if (!tickNs) {
            QSKIP("This kernel's clocksource is not tsc, so the probe reads the clock itself.");
        }
        const std::uint64_t before = monotonicNs();
        const std::uint64_t ticks = readTicks(true);
        const std::uint64_t after = monotonicNs();
        QTest::qSleep(200);
        const std::uint64_t placed = clockAt(ticks, 1000, *tickNs);
        QVERIFY(placed > before - (1000 * us) && placed < after + (100'000 * us));
    }
};

QTEST_GUILESS_MAIN(TraceTest)
#include "tst_trace.moc"
