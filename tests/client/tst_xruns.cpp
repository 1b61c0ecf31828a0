#include "client/xrun_matcher.h"

#include <QTest>

using namespace coreshield;

namespace {

constexpr std::uint64_t ms = 1'000'000;

Miss cycle(Pid pid, std::uint64_t startNs, std::uint64_t lengthNs, MissCause cause) {
    return {startNs, lengthNs, cause, {{{cause, lengthNs}}}, {.pid = pid}};
}

} // namespace

class XrunsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eachIsCountedOnceWhicheverSideTellsFirst() {
        XrunMatcher matcher;
        const Xrun first{5000 * ms, 5010 * ms, 1, "player", 7};
        const Xrun second{5005 * ms, 5015 * ms, 2, "player", 7};
        const Xrun lone{5500 * ms, 5510 * ms, 1, "sink", 3};
        Deadlines total = matcher.match({}, {100, 6 * ms, {first}}, 5100 * ms, false);
        QCOMPARE(matcher.threadDeadlineNs(), 2 * ms);
        total += matcher.match({.misses = {cycle(3, 4990 * ms, 90 * ms, MissCause::Task),
                                           cycle(7, 5001 * ms, 12 * ms, MissCause::Lock),
                                           cycle(7, 5300 * ms, 3 * ms, MissCause::OwnWork)}},
                               {}, 5400 * ms, false);
        total += matcher.match({}, {50, 6 * ms, {second, lone}}, 6000 * ms, false);
        total += matcher.match({}, {}, 6900 * ms, false);
        QCOMPARE(total.missed, 3U);
        total += matcher.match({}, {}, 6950 * ms, true);
        QCOMPARE(std::tuple(total.cycles, total.missed, total.misses.size(), total.deadlineNs),
                 std::tuple(150U, 4U, 2U, 6 * ms));
        QCOMPARE(std::tuple(total.misses[0].cause, total.misses[0].xruns),
                 std::tuple(MissCause::Lock, 3U));
        QCOMPARE(std::tuple(total.misses[1].cause, total.misses[1].node),
                 std::tuple(MissCause::Unexplained, "sink"));
    }

    void oneWaitsForTheCycleThatIsStillUnderWay() {
        XrunMatcher matcher;
        QCOMPARE(matcher
                     .match({.openNs = 4000 * ms}, {1, ms, {{1000 * ms, 1002 * ms, 1}}}, 5000 * ms,
                            false)
                     .missed,
                 0U);
        const Deadlines found = matcher.match(
            {.misses = {cycle(0, 1000 * ms, 4050 * ms, MissCause::Io)}}, {}, 5100 * ms, true);
        QCOMPARE(found.causes.at(0).part.cause, MissCause::Io);
    }
};

QTEST_GUILESS_MAIN(XrunsTest)
#include "tst_xruns.moc"
