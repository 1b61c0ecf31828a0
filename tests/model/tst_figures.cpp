// Names, percentiles and budgets.
#include "model/budget.h"
#include "model/histogram.h"
#include "model/losses.h"
#include "model/trace_formatter.h"
#include "tests/support/support.h"

using namespace coreshield;

class FiguresTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void lossesWithoutATraceAddUpAndAreAnEstimateIfTheWorkloadSlept() {
        CpuSample sample{
            .intervalNs = 1000,
            .workload = WorkloadTime{600, 400},
            .hardSources = {{"24", "eth0", 3, 100}},
            .tasks = {{.name = "loop", .workload = true, .runNs = 600, .interruptedNs = 100},
                      {.name = "cc1plus", .runNs = 150},
                      {.name = "cc1plus", .runNs = 150}}};
        const Losses losses = Losses::of(sample);
        QCOMPARE(std::tuple(losses.causes.size(), losses.causes[0].name, losses.causes[0].ns,
                            losses.causes[1].ns, losses.isEstimate),
                 std::tuple(2U, "cc1plus", 300U, 100U, false));
        sample.intervalNs = 2000;
        QVERIFY(Losses::of(sample).isEstimate);
        sample.tasks.pop_back();
        for (const Losses::Loss& loss : Losses::of(sample).causes) { // None gets more than it ran.
            QCOMPARE(loss.ns, loss.kind == CauseKind::HardIrq ? 100U : 150U);
        }
    }

    void aRowOfInterruptsGetsTheAdviceForItsCause() {
        CpuSample sample;
        const auto advice = [&](const char* row) {
            return QString::fromStdString(
                causeOfRow(CauseKind::HardIrq, {row}, sample).advice(false));
        };
        QVERIFY(advice("RES").contains("woke a task") && advice("LOC").contains("tick"));
        QVERIFY(advice("CAL").contains("run a function"));
        sample.interruptions = {
            .causes = {{{CauseKind::HardIrq, "CAL", "", {}, Reason::TlbShootdown}}}};
        QVERIFY(advice("CAL").contains("munmap"));
    }

    void containersAreNamedAsTheirRuntimesListThem() {
        const std::string id = "3f2a1b9c0d4e" + std::string(52, 'a');
        QCOMPARE(unitText("docker-" + id + ".scope"), "Docker container 3f2a1b9c0d4e");
        QCOMPARE(unitText("cri-containerd-" + id + ".scope"), "containerd container 3f2a1b9c0d4e");
        QCOMPARE(unitText(id), "container 3f2a1b9c0d4e");
        for (const std::string& other : {"libpod-conmon-" + id + ".scope", id + ".service",
                                         std::string("docker.service"), std::string()}) {
            QCOMPARE(unitText(other), other);
        }
    }

    void percentilesAreAtMostASixteenthTooHigh() {
        Dice dice;
        std::vector<std::uint64_t> lengths;
        std::array<Histogram, 2> halves;
        for (std::size_t index = 0; index < 10'000; ++index) {
            halves.at(index % 2).add(lengths.emplace_back(dice.below(1U << dice.below(31))));
        }
        Histogram& all = halves[0];
        all.add(halves[1]);
        all.summarize();
        std::ranges::sort(lengths);
        for (const auto& [ours, exact] :
             {std::pair(all.p50Ns, lengths[4999]), std::pair(all.p99Ns, lengths[9899]),
              std::pair(all.p999Ns, lengths[9989])}) {
            QVERIFY(ours >= exact && ours <= exact + (exact / 16));
        }
        QCOMPARE(all.maxNs, lengths.back());
        QCOMPARE(Histogram::indexOf(UINT64_MAX), Histogram::bucketCount - 1);
    }

    void budgetsAreReadAsPeopleTypeThem() {
        for (const char* text :
             {"longest=1.5ms,stolen=0.5%,switches=0", " Switches = 0, STOLEN=.5 %,longest=1500 µs,",
              "longest=1500μs,stolen=0.5%,switches=00\r\n"}) {
            const Budget budget = Budget::parse(text);
            QVERIFY(budget.exceededBy({1'500'000, 0.005, 0}).empty());
            QCOMPARE(budget.exceededBy({1'500'001, 0.0051, 1}).size(), 3U);
        }
        for (const auto& [text, words] : {std::pair("", "has no limit"),
                                          {"longest=50", "ns, us, ms or s"},
                                          {"longest=-1us", "needs a time"},
                                          {"longest=nans", "needs a time"},
                                          {"stolen=0.1", "0% to 100%"},
                                          {"stolen=0,1%", "0% to 100%"},
                                          {"switches=1,switches=2", "twice"},
                                          {"late=0", "above 0"},
                                          {"max=1us", "is no limit"}}) {
            QVERIFY2(errorOf([&, text = text] { Budget::parse(text); }).contains(words), text);
        }
        QCOMPARE(Budget::parse("Late = 2 min").lateNs, 120'000'000'000U);
        Dice dice;
        for (int round = 0; round < 5000; ++round) {
            const auto budget = attempt([&] {
                return Budget::parse(dice.damaged("longest=50us,stolen=0.1%,switches=3,late=1ms"));
            });
            QVERIFY(
                !budget.ok()
                    ? budget.error()->kind() == ErrorKind::InvalidArgument
                    : !budget.value().exceededBy({UINT64_MAX, 2, UINT64_MAX, UINT64_MAX}).empty());
        }
    }
};

QTEST_GUILESS_MAIN(FiguresTest)
#include "tst_figures.moc"
