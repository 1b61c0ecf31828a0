// The lab's sums and its page, and the held command. The guest tests run the lab itself.
#include "base/translation.h"
#include "client/suspended_command.h"
#include "system/process.h"
#include "tests/support/support.h"
#include "tools/lab/lesson.h"
#include "tools/lab/page.h"

#include <QXmlStreamReader>
#include <sys/wait.h>

using namespace coreshield;

namespace {

lab::Findings findingsWith(std::array<std::uint64_t, 3> stolenMs) {
    lab::Findings findings{.cpu = 3, .kernel = "6.1 <script>&", .secondsPerStep = 2};
    for (const lab::Step step : lab::allSteps) {
        const std::uint64_t stolenNs = stolenMs.at(findings.steps.size()) * 1'000'000;
        findings.steps.push_back({.step = step});
        for (int second = 0; second < 2; ++second) {
            findings.steps.back().add(
                {.intervalNs = 1'000'000'000,
                 .contextSwitches = 200,
                 .hardIrqs = 250,
                 .softIrqs = 750,
                 .workload = WorkloadTime{1'000'000'000 - stolenNs, stolenNs}});
        }
    }
    return findings;
}

} // namespace

class LabTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void stepThatOverranIsScaled() {
        lab::StepFindings step = findingsWith({0, 900, 0}).steps.at(1);
        step.rivalsCpuNs = 4'000'000'000;
        step.scaleTo(1.5);
        QCOMPARE(std::tuple(step.stolenNs, step.estimatedStolenNs, step.rivalsCpuNs),
                 std::tuple(1'350'000'000U, 6'000'000U, 3'000'000'000U));
    }

    void estimateComesFromCountsAlone() {
        const auto table = tableOf(findingsWith({10, 900, 0}));
        using Cells = decltype(lab::Line::cells);
        QCOMPARE(table.at(0).cells, Cells({"99.00%", "10.00%", "100.00%"}));
        QCOMPARE(table.at(1).cells, Cells({"99.60%", "99.60%", "99.60%"}));
        QCOMPARE(table.at(2).cells[1], "1.80 s");
        QCOMPARE(table.at(3).cells[1], "8.00 ms"); // 2,000 interrupts and 400 switches.
    }

    void conclusionAdmitsAShortfall() {
        QVERIFY(conclusionsOf(findingsWith({10, 900, 20})).at(0).find("less than alone") ==
                std::string::npos);
        QVERIFY(conclusionsOf(findingsWith({10, 900, 50})).at(0).find("95.00%, less than alone") !=
                std::string::npos);
    }

    void pageIsWellFormedAndStandsAlone() {
        const QString page = QString::fromStdString(pageOf(findingsWith({10, 900, 0})));
        QHash<QString, int> elements;
        QString text;
        QXmlStreamReader reader(page);
        while (!reader.atEnd()) {
            reader.readNext();
            elements[reader.name().toString()] += reader.isStartElement() ? 1 : 0;
            text += reader.text();
        }
        QVERIFY2(!reader.hasError(), qPrintable(reader.errorString()));
        QCOMPARE(
            QList({elements["script"], elements["svg"], elements["polyline"], elements["rect"]}),
            QList({0, 2, 3, 6}));
        QVERIFY(text.contains("6.1 <script>&") && text.contains("1.80 s measured"));
        QVERIFY(!page.contains("//") && !page.contains("src=") && !page.contains("nan"));
    }

    void valuesAreNotTakenForPlaceholders() {
        QCOMPARE(filled("%2 of %1 is 100%, %3%", "%2", "b"), "b of %2 is 100%, %3%");
    }

    void heldCommandRunsOnlyOnceStarted() {
        const FakeRoot root;
        const std::vector<std::string> command{"touch", root.path() / "ran"};
        const Pid dropped = SuspendedCommand(command, {SuspendedCommand::Ties::Detached}).pid();
        QVERIFY(!TaskStat::read({dropped, dropped}) && !exists(root.path() / "ran"));

        SuspendedCommand held(command, {SuspendedCommand::Ties::Detached});
        held.start();
        QVERIFY(waitpid(static_cast<pid_t>(held.pid()), nullptr, 0) > 0 &&
                exists(root.path() / "ran"));
        QVERIFY(errorOf([&] {
                    SuspendedCommand({root.path() / "ran"}, {}).start();
                }).contains("Permission denied"));
    }
};

QTEST_APPLESS_MAIN(LabTest)
#include "tst_lab.moc"
