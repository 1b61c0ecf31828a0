// From the scheduler's events to cycles, and from cycles to explained misses.
#include "base/json.h"
#include "helper/deadlines/deadline_check.h"
#include "helper/ebpf/workload_indexes.h"
#include "helper/monitoring/redactor.h"
#include "model/miss_text.h"
#include "tests/support/support.h"

#include <linux/futex.h>
#include <numeric>
#include <random>
#include <sys/syscall.h>

using namespace coreshield;

namespace {

constexpr std::uint64_t us = 1000;
constexpr std::uint64_t ms = 1000 * us;
constexpr __u8 ordinary = 120 + CS_RANK_OFFSET;
constexpr __u8 fifo50 = 49 + CS_RANK_OFFSET;
constexpr Pid own = 4'000'000;
constexpr cs_actor loop{.pid = own, .tid = own, .cpu = 3, .rank = ordinary, .name = "loop"};
constexpr cs_actor holder{.pid = own, .tid = own + 1, .cpu = 1, .rank = ordinary, .name = "holder"};
constexpr cs_actor mixer{.pid = own, .tid = own + 2, .cpu = 3, .rank = fifo50, .name = "mixer"};
constexpr cs_actor rival{.pid = own + 9, .tid = own + 9, .uid = 7, .rank = fifo50, .name = "rival"};
constexpr cs_actor idle{.flags = CS_ACTOR_IDLE};

constexpr cs_wait preempted{};
constexpr cs_wait throttled{.flags = CS_WAIT_THROTTLED};
constexpr cs_wait napping{1, SYS_clock_nanosleep};
constexpr cs_wait reading{1, SYS_read, {5}};
constexpr cs_wait locking{1, SYS_futex, {0, FUTEX_WAIT_PRIVATE, 2}};
constexpr cs_wait joining{1, SYS_futex, {0, FUTEX_WAIT_BITSET_PRIVATE, 7}};

/// A machine whose scheduler does as it is told. The deadline is 1 ms.
struct Script {
    void add(cs_cycle_event event, Cpu cpu, const cs_actor& first, const cs_actor& second = {}) {
        event.cpu = static_cast<__u16>(cpu);
        event.actors[0] = first;
        event.actors[1] = second;
        event.followers[0] = first.pid == own ? 1 : 0;
        event.followers[1] = second.pid == own ? 1 : 0;
        if (const auto cycle = history.add(event)) {
            cycles.push_back(*cycle);
        }
        now = event.monotonic_ns;
    }

    void hand(std::uint64_t ns, const cs_actor& from, cs_wait why, const cs_actor& to,
              Cpu cpu = 3) {
        add({.monotonic_ns = ns, .kind = CS_CYCLE_SWITCH, .wait = why}, cpu, from, to);
    }

    void wake(std::uint64_t ns, const cs_actor& thread, cs_wait wait, const cs_actor& waker = idle,
              std::uint64_t dueNs = 0) {
        add({.monotonic_ns = ns, .since_ns = dueNs, .kind = CS_CYCLE_WAKING, .wait = wait},
            thread.cpu, thread, waker);
    }

    /// Its timer wakes it on an idle CPU, and it runs after 20 µs.
    void begin(std::uint64_t dueNs, const cs_actor& thread = loop) {
        wake(dueNs + (10 * us), thread, napping, idle, dueNs);
        hand(dueNs + (20 * us), idle, preempted, thread, thread.cpu);
    }

    void turn(std::uint64_t dueNs, std::uint64_t lengthNs = 100 * us,
              const cs_actor& thread = loop) {
        begin(dueNs, thread);
        hand(dueNs + lengthNs, thread, napping, idle, thread.cpu);
    }

    void irq(std::uint64_t fromNs, std::uint64_t toNs) {
        history.cpu(3).addInterrupt({.monotonic_ns = fromNs, .kind = CS_EVENT_HARD_ENTER});
        history.cpu(3).addInterrupt({.monotonic_ns = toNs, .kind = CS_EVENT_HARD_LEAVE});
    }

    Deadlines check(bool isLast = true) {
        const auto ended = std::exchange(cycles, {});
        return checker.check({now, 1, ended, {}, isLast}, {history, resolver, true});
    }

    /// Of the one miss, in microseconds.
    QString parts() {
        const Deadlines found = check();
        QStringList lines;
        for (const MissLine& line :
             found.missed == 1 ? linesOf(found.misses[0], {}) : std::vector<MissLine>{}) {
            lines << QString("%1 %2").arg(line.label.c_str()).arg(line.ns / us);
        }
        return lines.join("; ");
    }

    SchedulingHistory history{0};
    NameResolver resolver{{}, [](std::uint64_t) { return ""; }};
    DeadlineCheck checker{{3}, {ms}, false};
    std::vector<Cycle> cycles;
    std::uint64_t now = 0;
};

} // namespace

class DeadlinesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eachCauseGetsItsOwnTime() {
        Script cpu;
        cpu.begin(10 * ms);
        cpu.irq(10'100 * us, 10'400 * us);
        cpu.add({.monotonic_ns = 11 * ms,
                 .since_ns = 10'500 * us,
                 .amount_ns = 400 * us,
                 .kind = CS_CYCLE_FAULTS},
                3, loop);
        cpu.hand(11 * ms, loop, preempted, rival);
        cpu.hand(14 * ms, rival, napping, mixer);
        cpu.hand(16 * ms, mixer, napping, loop);
        cpu.hand(16 * ms, loop, throttled, rival);
        cpu.hand(17 * ms, rival, napping, loop);
        cpu.hand(17 * ms, loop, {2, SYS_write, {}, CS_WAIT_IO}, idle);
        cpu.wake(17'700 * us, loop, {});
        cpu.hand(17'700 * us, idle, preempted, loop);
        cpu.add({.monotonic_ns = 18'300 * us, .since_ns = 17'700 * us, .kind = CS_CYCLE_STALL}, 3,
                {});
        cpu.hand(18'300 * us, loop, napping, idle);
        QCOMPARE(cpu.parts(), "rival 3000; Its own thread mixer 2000; Throttled: cpu.max 1000; "
                              "I/O, waiting for the disk 700; "
                              "The hypervisor (estimated from late timers) 600; Page faults 400; "
                              "Local timer 300; Its own work 280; Waking from idle 20");
    }

    void waitingThreadIsThrottledOnlyByALimit_data() {
        QTest::addColumn<bool>("isRealTime");
        QTest::addColumn<bool>("hasLimit");
        QTest::addColumn<QString>("longest");
        QTest::newRow("stalled wake-up") << false << false << "Waking from idle 4000";
        QTest::newRow("quota") << false << true << "Throttled: cpu.max 4000";
        QTest::newRow("stalled real-time wake-up") << true << false << "Waking from idle 4000";
        QTest::newRow("real-time limit") << true << true << "Throttled: real-time limit 4000";
    }

    /// It is woken while another task runs, and then the CPU idles.
    void waitingThreadIsThrottledOnlyByALimit() {
        QFETCH(const bool, isRealTime);
        QFETCH(const bool, hasLimit);
        const cs_actor& thread = isRealTime ? mixer : loop;
        cs_actor next = idle;
        if (hasLimit) {
            next.flags |= CS_ACTOR_STAND_IN;
        }
        Script cpu;
        cpu.hand(9 * ms, idle, preempted, rival);
        cpu.wake(10 * ms, thread, napping, rival, 10 * ms);
        cpu.hand(10'100 * us, rival, napping, next);
        cpu.hand(14'100 * us, idle, preempted, thread);
        cpu.hand(14'200 * us, thread, napping, idle);
        QTEST(cpu.parts().section(';', 0, 0), "longest");
    }

    void lockNamesItsHolderAndWhatHeldThatUp() {
        Script cpu;
        cpu.hand(9 * ms, holder, preempted, rival, 1);
        cpu.begin(10 * ms);
        cpu.hand(10'100 * us, loop, locking, idle);
        cpu.hand(15 * ms, rival, napping, holder, 1);
        cpu.wake(15'100 * us, loop, locking, holder);
        cpu.hand(15'100 * us, idle, preempted, loop);
        cpu.hand(15'100 * us, loop, napping, idle);
        const Script before = cpu;
        QCOMPARE(cpu.parts(), "Lock, let go by holder 5000; holder meanwhile: rival 4900; "
                              "Its own work 80; Waking from idle 20");
        QVERIFY(Script(before).check().misses.at(0).advice(true).starts_with(
            "rival kept the lock's holder"));
    }

    void readIsInsideATimersLoopAndPacesAnother() {
        Script timed;
        for (std::uint64_t dueNs = 10 * ms; dueNs <= 500 * ms; dueNs += 10 * ms) {
            timed.begin(dueNs);
            for (std::uint64_t ns = dueNs + (100 * us); ns < dueNs + (2 * ms); ns += 400 * us) {
                timed.hand(ns, loop, reading, idle);
                timed.wake(ns + (350 * us), loop, reading);
                timed.hand(ns + (350 * us), idle, preempted, loop);
            }
            timed.hand(dueNs + (2100 * us), loop, napping, idle);
        }
        const Deadlines late = timed.check();
        QCOMPARE(std::tuple(late.cycles, late.causes.at(0).misses, late.causes[0].part.cause),
                 std::tuple(50U, 50U, MissCause::Io));

        // It has slept on a timer as it started, and from then on only the device wakes it.
        Script paced;
        paced.turn(ms);
        paced.begin(2 * ms);
        for (std::uint64_t ns = 10 * ms; ns <= 3000 * ms; ns += 10 * ms) {
            paced.hand(paced.now + (100 * us), loop, reading, idle);
            paced.wake(ns, loop, reading);
            paced.hand(ns, idle, preempted, loop);
        }
        const Deadlines calm = paced.check();
        QVERIFY(calm.missed == 0 && calm.cycles > 150);
    }

    void startingAndEndingAreNoCycles() {
        Script cpu;
        cpu.hand(ms, loop, joining, idle);
        cpu.wake(2 * ms, loop, joining, holder);
        cpu.hand(2 * ms, idle, preempted, loop);
        cpu.hand(90 * ms, loop, napping, idle);
        cpu.turn(100 * ms);
        cpu.begin(110 * ms);
        cpu.add({.monotonic_ns = 300 * ms, .kind = CS_CYCLE_EXIT}, 3, loop);
        const Deadlines found = cpu.check();
        QCOMPARE(std::tuple(found.cycles, found.missed, found.openNs), std::tuple(2U, 0U, 0U));
        QVERIFY(remarksOn(found).at(0).starts_with(
            "From its last wake-up to its exit, a thread took 190 ms"));

        Script spinner;
        spinner.begin(10 * ms);
        spinner.add({.monotonic_ns = 300 * ms, .kind = CS_CYCLE_EXIT}, 3, loop);
        QCOMPARE(spinner.check().cycles, 0U);
    }

    void lateWakeUpOfTheLastCycleIsAMiss_data() {
        QTest::addColumn<bool>("hasSlept");
        QTest::newRow("asleep") << true;
        QTest::newRow("preempted on its way to sleep") << false;
    }

    void lateWakeUpOfTheLastCycleIsAMiss() {
        QFETCH(const bool, hasSlept);
        Script cpu;
        cpu.begin(10 * ms);
        cpu.hand(10'100 * us, loop, hasSlept ? napping : preempted, rival);
        cpu.wake(10'500 * us, loop, napping, rival, 10'500 * us);
        cpu.hand(15'500 * us, rival, napping, loop);
        cpu.add({.monotonic_ns = 300 * ms, .kind = CS_CYCLE_EXIT}, 3, loop);
        QCOMPARE(cpu.parts(), "rival 5000");
    }

    void wakeUpThatOvertakesTheSleep_data() {
        QTest::addColumn<bool>("isOwnWait");
        QTest::addColumn<QString>("parts");
        QTest::newRow("its own wait") << true << "rival 5000; Its own work 100";
        QTest::newRow("a lock") << false << "rival 5000; Its own work 180; Waking from idle 20";
    }

    /// Another CPU wakes it just before it leaves its own, and no other wake-up follows.
    void wakeUpThatOvertakesTheSleep() {
        QFETCH(const bool, isOwnWait);
        const cs_wait wait = isOwnWait ? reading : locking;
        Script cpu;
        cpu.wake(10 * ms, loop, reading);
        cpu.hand(10'020 * us, idle, preempted, loop);
        cpu.wake(10'099 * us, loop, wait, holder);
        cpu.hand(10'100 * us, loop, wait, rival);
        cpu.hand(15'100 * us, rival, napping, loop);
        cpu.hand(15'200 * us, loop, reading, idle);
        QTEST(cpu.parts(), "parts");
    }

    void sleepWhoseWakeUpWasLostIsNoMiss() {
        Script cpu;
        cpu.begin(10 * ms);
        cpu.wake(10'050 * us, loop, napping, loop, 10'040 * us);
        cpu.hand(10'100 * us, loop, napping, idle);
        cpu.turn(20 * ms);
        cpu.hand(30 * ms, idle, preempted, loop);
        cpu.hand(30'100 * us, loop, napping, idle);
        const Deadlines found = cpu.check();
        QCOMPARE(std::tuple(found.cycles, found.missed), std::tuple(4U, 0U));
    }

    void loopThatCatchesUpMissesEachDeadline() {
        Script cpu;
        cpu.begin(10 * ms);
        cpu.hand(10'100 * us, loop, preempted, rival);
        cpu.hand(35 * ms, rival, napping, loop);
        cpu.wake(35'100 * us, loop, {0, SYS_clock_nanosleep}, loop, 20 * ms);
        cpu.wake(35'200 * us, loop, napping, loop, 30 * ms);
        cpu.hand(35'300 * us, loop, napping, idle);
        QList<std::uint64_t> lengths;
        for (const Miss& miss : cpu.check().misses) {
            QCOMPARE(miss.mainPart().name, "rival");
            lengths << miss.lengthNs / us;
        }
        QCOMPARE(lengths, QList<std::uint64_t>({25'100, 15'200, 5300}));
    }

    void onlyTheFastestLoopsHaveTheDeadline() {
        Script cpu;
        cpu.turn(ms, 5 * ms, mixer);
        Deadlines total = cpu.check(false); // It is the fastest so far.
        for (std::uint64_t round = 1; round <= 200; ++round) {
            cpu.turn(round * 10 * ms);
            if (round % 20 == 0) {
                cpu.turn(cpu.now + ms, 5 * ms, mixer);
            }
            total += cpu.check(round == 200);
        }
        total.tidy();
        QCOMPARE(std::tuple(total.cycles, total.missed), std::tuple(200U, 0U));
        QVERIFY(remarksOn(total).at(0).ends_with("passed it in 11 of 11 cycles."));
    }

    void loopOnAnotherCpuIsToldOf() {
        Script cpu;
        cpu.turn(10 * ms, 5 * ms, holder);
        QCOMPARE(remarksOn(cpu.check()).at(0),
                 "Cycles that ran on other CPUs, and were not checked: 1.");
    }

    void furtherProcessIsJudgedByItself() {
        for (const bool isFurther : {false, true}) {
            Script cpu{.checker = {{3}, {ms, "", {isFurther ? own + 5 : 1}}, false}};
            cs_actor client = loop;
            client.pid = client.tid = own + 5;
            for (std::uint64_t round = 1; round <= 50; ++round) {
                cpu.turn(round * 10 * ms, 100 * us, mixer);
                cpu.cycles.push_back({{cpu.now, cpu.now + (2 * ms)}, client, 1});
            }
            QCOMPARE(cpu.check().missed, isFurther ? 50U : 0U);
        }
    }

    void stallBehindARivalIsTheRivals() {
        Script cpu;
        cpu.begin(10 * ms);
        cpu.hand(10'100 * us, loop, preempted, rival);
        cpu.add({.monotonic_ns = 19 * ms, .since_ns = 11 * ms, .kind = CS_CYCLE_STALL}, 3, {});
        cpu.hand(20 * ms, rival, napping, loop);
        cpu.hand(20 * ms, loop, napping, idle);
        QCOMPARE(cpu.parts(), "rival 9900; Its own work 80; Waking from idle 20");
    }

    void extraSleepInALoopThatKeepsToTheClockIsAMiss() {
        constexpr cs_wait untilDue{1, SYS_clock_nanosleep, {CLOCK_MONOTONIC, TIMER_ABSTIME}};
        Script cpu;
        cpu.wake(10 * ms, loop, untilDue, idle, 10 * ms);
        cpu.hand(10 * ms, idle, preempted, loop);
        cpu.hand(10'100 * us, loop, napping, idle);
        cpu.wake(40 * ms, loop, napping, idle, 40 * ms);
        cpu.hand(40 * ms, idle, preempted, loop);
        cpu.hand(40 * ms, loop, untilDue, idle);
        QCOMPARE(cpu.parts(), "Its own sleep 29900; Its own work 100");
    }

    void rareSleepElsewhereIsAMissAndARegularOneIsNot() {
        for (const std::uint64_t every : {1U, 10U}) {
            Script cpu;
            for (std::uint64_t round = 1; round <= 40; ++round) {
                cpu.begin(round * 100 * ms);
                if (cs_wait retrying = napping; round % every == 0) {
                    retrying.site = 64;
                    cpu.hand(cpu.now, loop, retrying, idle);
                    cpu.wake(cpu.now + (70 * ms), loop, retrying, idle, cpu.now + (70 * ms));
                    cpu.hand(cpu.now, idle, preempted, loop);
                }
                cpu.hand(cpu.now, loop, napping, idle);
            }
            QCOMPARE(cpu.check().missed, every == 1 ? 0U : 4U);
        }
    }

    void timedWaitsForALockGoToItsHolder() {
        Script cpu;
        cpu.begin(10 * ms);
        for (const std::uint64_t ns : {15 * ms, 20 * ms, 21 * ms}) {
            cpu.hand(cpu.now, loop, joining, idle);
            cpu.wake(ns, loop, joining, ns == 21 * ms ? holder : idle, ns == 21 * ms ? 0 : ns);
            cpu.hand(ns, idle, preempted, loop);
        }
        cpu.hand(cpu.now, loop, napping, idle);
        QVERIFY(cpu.parts().startsWith("Lock, let go by holder 10980"));
    }

    void anotherProcessOfTheWorkloadIsItsOwn() {
        for (const std::uint32_t families : {0U, 1U}) {
            Script cpu;
            cpu.history.families = families;
            cpu.history.thread(rival.tid).followers = 1;
            cpu.begin(10 * ms);
            cpu.hand(10'100 * us, loop, preempted, rival);
            cpu.hand(20 * ms, rival, napping, loop);
            cpu.hand(20 * ms, loop, napping, idle);
            QCOMPARE(waitsOf(cpu.history, own, {0, cpu.now}).ownThreadNs, 9900 * us * families);
        }
    }

    void hangInAnotherKindOfWaitShows() {
        Script cpu;
        for (std::uint64_t round = 1; round < 10; ++round) {
            cpu.turn(round * 10 * ms);
        }
        cpu.begin(100 * ms);
        cpu.hand(100'100 * us, loop, reading, idle);
        cpu.now = 600 * ms;
        QVERIFY(verdictOf(cpu.check(false)).starts_with("A cycle is past the deadline"));
        QVERIFY(cpu.parts().startsWith("I/O 499900"));
    }

    void mutexInTheLastCycleIsAMiss() {
        Script cpu;
        cpu.turn(ms);
        cpu.begin(10 * ms);
        cpu.hand(10'100 * us, loop, locking, idle);
        cpu.wake(50 * ms, loop, locking, holder);
        cpu.hand(50 * ms, idle, preempted, loop);
        cpu.add({.monotonic_ns = 60 * ms, .kind = CS_CYCLE_EXIT}, 3, loop);
        QVERIFY(cpu.parts().startsWith("Lock, let go by holder 39900"));
    }

    void missThatEndsOnAnotherCpuCounts() {
        Script cpu;
        cs_actor moved = loop;
        moved.cpu = 1;
        cpu.begin(10 * ms);
        cpu.hand(10'100 * us, loop, preempted, rival);
        cpu.hand(30 * ms, idle, preempted, moved, 1);
        cpu.hand(30 * ms, moved, napping, idle, 1);
        QCOMPARE(cpu.check().missed, 1U);
    }

    void noLoopLosesItsDeadlineToAnUnrelatedOne() {
        const auto paceOf = [](const cs_actor& thread, std::uint64_t cycles) {
            return LoopPace{
                .thread = thread, .firstNs = 2000 * ms, .latestNs = 2000 * ms, .cycles = cycles};
        };
        const auto holds = [](const LoopPace& one, const LoopPace& beside) {
            return LoopChoice({&one, &beside}, {}, 12'000 * ms).includes(one);
        };
        QVERIFY(!holds(paceOf(loop, 1000), paceOf(holder, 10'000)));
        QVERIFY(holds(paceOf(mixer, 1000), paceOf(holder, 10'000)));
        QVERIFY(
            holds(paceOf(loop, 1000), {.thread = holder, .endNs = 1000 * ms, .cycles = 10'000}));
        LoopPace blocked = paceOf(loop, 200);
        blocked.missed = 8;
        blocked.missedNs = 8000 * ms;
        QVERIFY(holds(blocked, paceOf(holder, 1000)));
    }

    void stackFromBeforeAnExecIsDropped() {
        Script cpu;
        cpu.history.add(cs_stack{.monotonic_ns = ms, .pid = own, .tid = holder.tid});
        QVERIFY(cpu.history.stackOf(holder.tid, 3 * ms) != nullptr);
        cpu.add({.monotonic_ns = 2 * ms, .kind = CS_CYCLE_EXEC}, 3, loop);
        QVERIFY(cpu.history.stackOf(holder.tid, 3 * ms) == nullptr);
    }

    void cycleUnderWayShows() {
        Script cpu;
        cpu.turn(10 * ms);
        cpu.begin(20 * ms);
        cpu.hand(20'100 * us, loop, locking, idle);
        cpu.now = 520 * ms;
        const Deadlines found = cpu.check();
        QVERIFY(found.isMissed() && found.openNs == 500 * ms);
        QCOMPARE(waitsOf(cpu.history, own, {0, cpu.now}).lockNs, 499'900 * us);
    }

    void anyEventsGivePartsThatAddUp() {
        const std::array actors{loop, holder, mixer, rival, idle};
        const std::array waits{preempted, throttled, napping, napping,
                               reading,   locking,   joining, cs_wait{2, CS_NO_SYSTEM_CALL},
                               cs_wait{4}};
        std::mt19937_64 dice(20);
        Script cpu;
        std::uint64_t explained = 0;
        for (int round = 0; round < 300; ++round) {
            for (int step = 0; step < 100; ++step) {
                const std::uint64_t ns = cpu.now + (dice() % ms);
                cs_actor second = actors.at(dice() % actors.size());
                second.name[1] = static_cast<char>('a' + (dice() % 26));
                cpu.irq(cpu.now, cpu.now + (dice() % (200 * us)));
                cpu.add({.monotonic_ns = ns,
                         .since_ns =
                             dice() % 2 == 0 ? ns - std::min(ns, dice() % (5 * ms)) + (50 * us) : 0,
                         .amount_ns = dice() % ms,
                         .kind = static_cast<__u16>(dice() % 3 == 0 ? dice() % (CS_CYCLE_STALL + 1)
                                                                    : dice() % 2),
                         .wait = waits.at(dice() % waits.size())},
                        3, actors.at(dice() % 3), second);
            }
            for (const Miss& miss : cpu.check().misses) {
                const auto addPart = [](std::uint64_t sum, const MissPart& part) {
                    return sum + part.ns;
                };
                QCOMPARE(std::accumulate(miss.parts.begin(), miss.parts.end(), std::uint64_t{0},
                                         addPart),
                         miss.lengthNs);
                QVERIFY(miss.lengthNs <= cpu.now && miss.parts.size() <= 2 * Miss::maxParts &&
                        !miss.advice(false).empty());
                ++explained;
            }
            cpu.history.forgetOld(cpu.now);
        }
        QVERIFY(explained > 100);
    }

    void hidepidHidesRivalsAndOthersStacksAreNeverSent() {
        Script cpu;
        cpu.begin(10 * ms);
        cpu.hand(10'100 * us, loop, preempted, rival);
        cpu.hand(15 * ms, rival, napping, loop);
        cpu.hand(15 * ms, loop, napping, idle);
        Deadlines found = cpu.check();
        Miss& miss = found.misses.at(0);
        miss.stacks = {{miss.mainPart().actor.value_or(Actor{}), {}, StackCopy{}}};
        const Sample sample{.deadlines = found};
        const auto seenBy = [&](Uid uid, bool hidepid) {
            return Redactor(uid, hidepid).redact(sample).deadlines.value_or(Deadlines{});
        };
        QCOMPARE(seenBy(0, true).misses.at(0).stacks.size(), 1U);
        QVERIFY(seenBy(8, false).misses.at(0).stacks.empty());
        QCOMPARE(seenBy(8, false).causes.at(0).part.name, "rival");
        QVERIFY(toJson(seenBy(8, true)).dump().find("rival") == std::string::npos);
    }

    void admissionsThatShareACpuAreDifferentWorkloads() {
        const auto table = std::make_unique<cs_members>();
        WorkloadIndexes indexes{MemberTable(*table)};
        const Subscription all{{3}};
        const Subscription second{{3}, 22, TraceOptions{.admission = true}};
        const Subscription picked{{3}, own};
        Admitted admitted{{{2, 5}, {3, 5}},
                          {{101, {"/a", {3}, 21}}, {102, {"/b", {3}, 22}}, {103, {"/c", {2}, 23}}}};
        using Indexes = std::vector<std::size_t>;
        for (int round = 0; round < 2;
             ++round) { // Its last sample comes after its admission's end.
            indexes.configure({all, second, picked}, admitted);
            QCOMPARE(indexes.indexesOf(all, 3), Indexes({0, 8}));
            QCOMPARE(indexes.indexesOf(second, 3), Indexes({8}));
            QCOMPARE(indexes.indexesOf(picked, 3), Indexes({1}));
            QCOMPARE(indexes.byCgroup().at(103), 0);
            admitted.admissions.erase(102);
        }
        QCOMPARE(MemberTable(*table).membershipsOf(own), 2U);
        indexes.configure({all}, admitted);
        QCOMPARE(MemberTable(*table).membershipsOf(own), 0U);
    }
};

QTEST_GUILESS_MAIN(DeadlinesTest)
#include "tst_deadlines.moc"
