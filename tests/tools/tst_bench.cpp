// The benchmark's sums and formats. tests/cli/test_bench.py and the guest tests run commands.
#include "base/json.h"
#include "tests/support/support.h"
#include "tools/bench/exports.h"
#include "tools/bench/plan.h"
#include "tools/bench/summary.h"

#include <random>

using namespace coreshield;
using namespace coreshield::bench;

namespace {

constexpr std::uint64_t us = 1000;
constexpr std::uint64_t ms = 1000 * us;

Run runOf(std::uint64_t wallNs, std::uint64_t programsNs = 0, std::uint64_t kernelsNs = 0) {
    const Delay largest = programsNs > kernelsNs ? Delay{MissCause::Task, programsNs, "cc1plus"}
                                                 : Delay{MissCause::Irq, kernelsNs, "nvme0q1"};
    return {.wallNs = wallNs, .stolen = Stolen{programsNs + kernelsNs, programsNs, largest}};
}

Series seriesOf(const std::string& name, std::vector<Run> runs) {
    Series series{.name = name, .runs = std::move(runs)};
    series.judge();
    return series;
}

Sample sampleOf(std::uint64_t endNs, const std::vector<Segment>& segments) {
    Interruptions traced;
    for (const Segment& segment : segments) {
        traced.lengths.add(segment.lengthNs);
        traced.records.push_back({segment.startNs, segment.lengthNs, {segment}});
    }
    return {.monotonicNs = endNs, .cpus = {{.intervalNs = 100 * ms, .interruptions = traced}}};
}

Segment turnOf(const char* name, std::uint64_t startNs, std::uint64_t lengthNs) {
    return {.cause = {CauseKind::Task, name},
            .startNs = startNs,
            .lengthNs = lengthNs,
            .ownNs = lengthNs};
}

} // namespace

class BenchTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void wordsAreSplitAsAShellWouldAndNothingIsExpanded() {
        QCOMPARE(splitWords(" grep  -e 'a b'\"c\\\"\\n\" '' $HOME|* a\\ b "),
                 Words({"grep", "-e", "a bc\"\\n", "", "$HOME|*", "a b"}));
        QVERIFY(attempt([] { return splitWords("echo 'a"); })
                    .message()
                    .starts_with("A quote is not closed"));
        QCOMPARE(Plan{.shell = "bash --norc"}.wordsOf("a | b"),
                 Words({"bash", "--norc", "-c", "a | b"}));

        std::mt19937 dice(1);
        for (int round = 0; round < 2000; ++round) {
            Words words(dice() % 4);
            std::string line;
            for (std::string& word : words) {
                for (auto letters = dice() % 6; letters > 0; --letters) {
                    word += std::string_view("a '\"\\\n$\xff").at(dice() % 8);
                }
                line += " '";
                for (const char letter : word) {
                    line += letter == '\'' ? "'\\''" : std::string(1, letter);
                }
                line += "'";
            }
            QCOMPARE(splitWords(line), words);
        }
    }

    void studentsTIsThatOfTheTables() {
        for (const auto& [degrees, t] :
             {std::pair(1, 63.657), {4, 4.604}, {18, 2.878}, {5000, 2.577}}) {
            QVERIFY2(std::abs((studentsT(0.99, degrees) / t) - 1) < 0.005,
                     qPrintable(QString::number(degrees)));
        }
    }

    void intervalHoldsTheTrueRatio99TimesIn100() {
        std::mt19937 dice(1);
        const auto measure = [&](double factor, std::size_t runs) {
            std::vector<double> times(runs);
            std::ranges::generate(
                times, [&] { return factor * std::lognormal_distribution(0.0, 0.05)(dice); });
            return Statistics::of(times);
        };
        int misses = 0;
        int different = 0;
        for (int round = 0; round < 1000; ++round) {
            const Ratio ratio = Ratio::of(measure(1.2, 10), measure(1, 6)).value_or(Ratio{});
            misses += ratio.low > 1.2 || ratio.high < 1.2 ? 1 : 0;
            different += ratio.showsADifference() ? 1 : 0;
        }
        QVERIFY2(misses >= 3 && misses <= 20, qPrintable(QString::number(misses)));
        QVERIFY(different > 950);
    }

    void eachRunGetsItsOwnPartOfAnInterruption() {
        StolenTimeMeter meter;
        meter.add(sampleOf(100 * ms,
                           {turnOf("early", 5 * ms, 2 * ms), turnOf("cc1plus", 20 * ms, 20 * ms)}));
        QVERIFY(meter.covers(90 * ms) && !meter.covers(100 * ms));
        const Stolen first = meter.take(10 * ms, 25 * ms);
        QCOMPARE(std::tuple(first.ns, first.byProgramsNs, first.largest.name),
                 std::tuple(5 * ms, 5 * ms, "cc1plus"));
        meter.add(sampleOf(200 * ms,
                           {turnOf("make", 110 * ms, 9 * ms), turnOf("make", 130 * ms, 9 * ms)}));
        meter.condense(100 * ms, 150 * ms);
        const Stolen second = meter.take(25 * ms, 190 * ms);
        QCOMPARE(std::tuple(second.ns, second.largest.ns, second.largest.name),
                 std::tuple(33 * ms, 18 * ms, "make"));
        QCOMPARE(meter.take(190 * ms, 195 * ms).largest.cause, MissCause::OwnWork);
    }

    void timeThatWasNotListedStillCounts() {
        Sample crowded = sampleOf(100 * ms, {turnOf("a", 0, 4 * ms), turnOf("b", 90 * ms, 2 * ms)});
        if (auto& traced = crowded.cpus[0].interruptions) {
            traced->keepLongest(1);
        }
        StolenTimeMeter meter;
        meter.add(crowded);
        QCOMPARE(std::pair(meter.take(0, 100 * ms).ns, meter.unlisted()),
                 std::pair(6 * ms, std::uint64_t{1}));
    }

    void disturbedAndSlowRunsAreNamedAndTheCommandsOwnInterruptsAreNot() {
        std::vector runs(8, runOf(100 * ms, 0, 10 * ms));
        runs[1] = runOf(101 * ms, ms, 10 * ms);
        runs[2] = runOf(141 * ms, 41 * ms, 0);
        runs[4] = runOf(130 * ms, 0, 10 * ms);
        runs[6] = runOf(120 * ms, 5 * ms, 25 * ms);
        const Series series = seriesOf("make", runs);
        const auto remarks = remarksOn(series);
        QCOMPARE(std::vector(remarks.begin(), remarks.begin() + 3),
                 Words({"Run 3: 41.0 ms lost to cc1plus.",
                        "Run 7: 30.0 ms lost, of which 25.0 ms to nvme0q1.",
                        "Run 5 was slow, 130 ms, though only 10.0 ms was stolen."}));
        const auto table = tableOf(series);
        QCOMPARE(
            Words({table[1][0], table[1][1], table[1][5], table[2][0], table[2][1], table[2][5]}),
            Words({"Undisturbed", "6", "130 ms", "All runs", "8", "141 ms"}));
    }

    void repeatsChangeNoEarlierVerdict() {
        Series series = seriesOf("make", {runOf(100 * ms, 0, ms), runOf(100 * ms, 0, 2 * ms),
                                          runOf(100 * ms, 0, 5 * ms)});
        QCOMPARE(series.undisturbed(), 2U);
        series.planned = 3;
        series.runs.insert(series.runs.end(), 2, runOf(100 * ms, 0, 3500 * us));
        series.judge();
        QVERIFY(series.runs[2].isDisturbed);
        QCOMPARE(series.undisturbed(), 4U);
    }

    void allRunsCountIfTooFewWereUndisturbed() {
        const Series series =
            seriesOf("make", {runOf(10 * ms), runOf(20 * ms, 10 * ms), runOf(30 * ms, 20 * ms)});
        QCOMPARE(series.result().count, 3U);
        QVERIFY(remarksOn(series)[0].starts_with("Too few runs were undisturbed"));
    }

    void noDifferenceIsAnAnswer() {
        const auto around = [](const char* name, std::uint64_t ns) {
            return seriesOf(name, {runOf(ns - ms), runOf(ns), runOf(ns + ms), runOf(ns)});
        };
        QCOMPARE(conclusionsOf({.series = {around("c", 200 * ms), around("a", 100 * ms),
                                           around("b", 101 * ms)}}),
                 Words({"No difference shown: 'a' ran 0.98 to 1.04 times as fast as 'b', with 99% "
                        "confidence.",
                        "'a' ran 2.00 times as fast as 'c' (1.96 to 2.04, with 99% confidence)."}));
    }

    void commandNearZeroIsFasterByNoKnownFactor() {
        const Results results{
            .shellNs = ms,
            .series = {seriesOf("a", {runOf(0), runOf(90 * us), runOf(0)}),
                       seriesOf("b", {runOf(10 * ms), runOf(11 * ms), runOf(10 * ms)})}};
        QVERIFY(conclusionsOf(results).at(0).starts_with("'a' ran faster than 'b'"));
        QVERIFY(conclusionsOf(results).at(1).starts_with("A command took under 5 ms"));
    }

    void commandsAreComparedOnOneBasis() {
        std::vector runs(10, runOf(150 * ms, 50 * ms));
        runs[0] = runOf(100 * ms);
        const Series one = seriesOf("a", runs);
        runs[1] = runOf(101 * ms);
        const auto conclusions = conclusionsOf({.series = {one, seriesOf("b", runs)}});
        QVERIFY(conclusions.at(0).starts_with("No difference") &&
                conclusions.at(1).starts_with("That compares all runs"));
    }

    void commandStaysTextInEachExport() {
        const Results results{.series = {seriesOf("=a,\"b\" | `c`", {runOf(10 * ms), runOf(20 * ms),
                                                                     runOf(90 * ms, 60 * ms)}),
                                         seriesOf("d", {runOf(30 * ms)})}};
        QCOMPARE(
            markdownExport.textOf(results),
            "| Command | Mean [ms] | Min [ms] | Max [ms] | Relative |\n|:---|---:|---:|---:|---:|\n"
            "| `` =a,\"b\" \\| `c` `` | 15.0 ± 7.1 | 10.0 | 20.0 | 1.00 |\n| `d` | 30.0 | 30.0 | "
            "30.0 | 2.00 |\n");
        QVERIFY(QString(csvExport.textOf(results).c_str())
                    .contains("\n\"'=a,\"\"b\"\" | `c`\",0.015,"));
        const Json first = Json::parse(jsonExport.textOf(results))["results"][0];
        QCOMPARE(first["times"].dump(), "[0.01,0.02]");
        QCOMPARE(first["all_runs"]["max"].dump(), "0.09");
        QVERIFY(first["runs"][2].dump().starts_with(
            "{\"wall_ns\":90000000,\"stolen_ns\":60000000,\"disturbed\":true,\"cause\":\"task\","
            "\"name\":\"cc1plus\""));
        for (const Export* each : {&jsonExport, &csvExport, &markdownExport}) {
            QVERIFY(each->file.recognizes(each->textOf(results)) &&
                    !each->file.recognizes("My notes"));
        }
    }
};

QTEST_GUILESS_MAIN(BenchTest)
#include "tst_bench.moc"
