// Each page, by mouse and by keyboard, on a machine with no helper. Where the helper would speak,
// the test does. The guest tests have the real one.
#include "base/clock.h"
#include "base/json.h"
#include "gui/models/offender_model.h"
#include "gui/models/treatment.h"
#include "gui/style/translations.h"
#include "gui/widgets/cpu_tile.h"
#include "gui/widgets/figure_grid.h"
#include "gui/widgets/legend.h"
#include "tests/support/machines.h"
#include "tests/support/window_parts.h"

#include <QClipboard>
#include <QComboBox>
#include <QMessageBox>
#include <QProcess>
#include <QScrollBar>
#include <QSignalSpy>
#include <QSpinBox>

using namespace coreshield;

namespace {

Intruder intruder(Pid pid, const std::string& name, std::uint64_t second) {
    return {.id = pid,
            .pid = pid,
            .name = name,
            .unit = name + ".service",
            .asked = {3},
            .lastUnixMs = second * 1000};
}

} // namespace

class PageTest : public QObject {
    Q_OBJECT

    FakeMachine hybrid_;

private Q_SLOTS:
    void initTestCase() {
        installTranslations();
        hybrid_.addHybrid();
    }

    void benchmarkDrawsEachRunAndCanBeCancelled() {
        App app(
            {kernel().affinityOf(static_cast<Pid>(getppid())).value_or(CpuSet{0}).list().back()});
        EVENTUALLY(!app.session.obstacle().isEmpty());
        App::press(Qt::Key_B, Qt::ControlModifier);
        QVERIFY(!app.can("bench-start") && !app.can("bench-export"));
        app.find<QLineEdit>("bench-command")->setText("sleep 0.01");
        app.find<QLineEdit>("bench-other")->setText("sleep 0.02 # <b>");
        app.find<QSpinBox>("bench-runs")->setValue(5);
        app.click("bench-start");
        EVENTUALLY(app.can("bench-export"));
        QCOMPARE(app.find<PlotView>("runs")->plot().dots.size(), 10);
        QVERIFY(app.pane("bench-summary").contains("sleep 0.02 # <b>\nAll runs (5)"));

        app.find<QLineEdit>("bench-command")->setText("sleep 600");
        app.click("bench-start");
        EVENTUALLY(app.label("bench-progress").startsWith("Measuring"));
        app.click("bench-start");
        EVENTUALLY(app.banner("bench-failure").startsWith("The benchmark was cancelled") &&
                   app.session.isIdle());
    }

    void startedProgramShowsItsOutputAndOutlivesItsReader() {
        LaunchedProgram talker(
            "sh", {"sh", "-c", R"(seq 999; printf '\033[1m10%%\r\001done\n' >&2; exit 3)"});
        talker.start();
        EVENTUALLY((talker.poll(), talker.isOver()));
        talker.poll();
        QCOMPARE(talker.lastLines().size(), LaunchedProgram::linesKept);
        QCOMPARE(talker.lastLines().last(2), QStringList({"999", "\\x01done"}));
        QCOMPARE(talker.endText(), "exit status 3");

        auto orphan =
            std::make_unique<LaunchedProgram>("seq", std::vector<std::string>{"seq", "999999"});
        const auto pid = static_cast<pid_t>(orphan->pid());
        orphan->start();
        orphan.reset();
        int status = -1;
        QVERIFY(waitpid(pid, &status, 0) == pid && status == 0);
    }

    void everyPageFitsAProjectorAndSaysWhatIsMissing() {
        App app;
        EVENTUALLY(app.banner("notice").contains("/proc") &&
                   app.banner("notice").contains("no system bus"));
        QVERIFY(!app.can("protect") && app.label("explanation").contains("helper"));
        for (int page = 0; page < 7; ++page) {
            App::press(static_cast<Qt::Key>(Qt::Key_1 + page), Qt::ControlModifier);
            const QString name = namesOf(PageId{}).at(static_cast<std::size_t>(page));
            const QWidget* shown = app.find(name + "-page");
            EVENTUALLY(shown->isVisible());
            app.keepPicture(name);
            QCOMPARE(app.window.size(), QSize(1280, 720));
            EVENTUALLY(shown->size() ==
                       shown->parentWidget()->parentWidget()->size()); // No scroll bar.
        }
        QVERIFY(!app.can("start-lab") && app.label("lab-status").contains("helper"));
        QVERIFY(app.table("intruders").placeholder().contains("Start D-Bus"));
        EVENTUALLY(app.table("rules").placeholder().contains("Start D-Bus"));
    }

    void everyPageFitsAProjectorAtScaleFactor2() {
        App app;
        EVENTUALLY(app.banner("notice").contains("/proc"));
        Q_EMIT app.find<Banner>("notice")->actionClicked();
        QCOMPARE(app.pagesThatScroll({960, 500}).join("; "), ""); // Less the title bar and a panel.
    }

    void eachLessonHasARecordedRun() {
        App app;
        EVENTUALLY(app.banner("notice").contains("/proc"));
        Q_EMIT app.find<Banner>("notice")->actionClicked();
        app.window.resize(960, 500);
        app.click("go-lab");
        const QWidget* page = app.find("lab-page");
        const std::array causes{"Local timer: timerfd_tmrproc", "TLB shootdown",
                                "Lock, let go by logger", "Throttled: cpu.max"};
        for (int index = 0; const char* cause : causes) {
            app.find<QComboBox>("topic")->setCurrentIndex(++index);
            QVERIFY(!app.can("play-lesson") && !app.pane("lesson-explanation").contains("right"));
            app.click("choice-1");
            app.click("play-lesson");
            const QString first = static_cast<FigureGrid*>(app.find("lesson-causes"))->cell(1, 0);
            QVERIFY2(first.contains(cause) &&
                         !app.label("lesson-measured").contains("not the largest"),
                     qPrintable(first + app.label("lesson-measured")));
            QCOMPARE(app.pane("lesson-explanation").startsWith("You were right"),
                     index == 1 || index == 4);
            pictureOf(app.window);
            EVENTUALLY(page->size() == page->parentWidget()->parentWidget()->size());
            app.keepPicture(QString("lesson-%1").arg(index));
        }
    }

    void doctorOffersAButtonOrSomethingToCopy() {
        const auto of = [](const char* id, const char* fix) {
            return Treatment::of({.id = id, .fix = fix}, false);
        };
        QCOMPARE(of("irqbalance", "Run \"core-shieldctl protect 3\", or set it.").kind,
                 Treatment::Kind::Protect);
        QCOMPARE(of("idle-states", "Add --shallow-idle.").options,
                 ProtectOptions{ProtectOption::ShallowIdle});
        QCOMPARE(of("ksm", "echo 0 | sudo tee /sys/run").copied, "echo 0 | sudo tee /sys/run");
        QCOMPARE(of("limit", "Or \"sudo sysctl a=-1\" lifts it.").copied, "sudo sysctl a=-1");
        QCOMPARE(of("cgroup", "Boot with a.b=1 c=all.").copied, "a.b=1 c=all");
        QCOMPARE(Treatment::of({.id = "turbo", .fix = "Add it."}, true).kind,
                 Treatment::Kind::Release);
        QCOMPARE(of("offline-cpus", "").kind, Treatment::Kind::None);

        App app({0}, hybrid_.path());
        app.click("go-doctor");
        EVENTUALLY(app.table("diagnosis").has("CPU 0 is the boot CPU."));
        QVERIFY(!app.pane("finding").contains("core-shieldctl") && app.find("treat")->isVisible());
        app.table("diagnosis").click("CPU 0 is the boot CPU.");
        app.click("treat");
        QVERIFY(!app.session.selection().contains(0));
        app.click("examine"); // It is Cancel by now.
        QVERIFY(app.table("diagnosis").placeholder().contains("cancelled"));
    }

    void endOfTheWorkloadIsTold() {
        App app;
        QProcess sleeper;
        sleeper.start("sleep", {"600"});
        app.session.setWorkload(static_cast<Pid>(sleeper.processId()), "sleep");
        sleeper.kill();
        EVENTUALLY(app.banner("news") == "The workload, sleep, has ended.");
    }

    void mapFitsFrom2To512Cpus_data() {
        QTest::addColumn<QList<Cpu>>("shape");
        QTest::newRow("2") << QList<Cpu>{1, 1, 1, 2};
        QTest::newRow("16") << QList<Cpu>{1, 1, 8, 2};
        QTest::newRow("96") << QList<Cpu>{2, 1, 24, 2};
        QTest::newRow("512") << QList<Cpu>{2, 8, 16, 2};
    }

    void mapFitsFrom2To512Cpus() {
        QFETCH(QList<Cpu>, shape);
        FakeMachine machine;
        machine.addServer(shape[0], shape[1], shape[2], shape[3]);
        App app({}, machine.path());
        EVENTUALLY(app.label("reason").contains("a second"));
        const auto tiles = app.window.findChildren<CpuTile*>();
        QCOMPARE(tiles.size(), QString(QTest::currentDataTag()).toInt());
        QRegion taken;
        for (const CpuTile* tile : tiles) {
            QVERIFY(!taken.intersects(tile->geometry()) &&
                    tile->parentWidget()->rect().contains(tile->geometry()));
            QVERIFY(tile->width() >
                    tile->fontMetrics().horizontalAdvance(QString::number(tile->cpu())));
            taken += tile->geometry();
        }
        QVERIFY(taken.boundingRect().width() <= app.find("map")->width());
        QVERIFY(tiles.size() > 96 || taken.boundingRect().height() <= app.find("map")->height());
        app.keepPicture(QString("map-") + QTest::currentDataTag());
        EVENTUALLY(!app.find(QString("cpu-%1").arg(app.session.selection().list().front()))
                        ->visibleRegion()
                        .isEmpty());
    }

    void cpusAreSelectedByMouseKeysAndTyping() {
        App app({2}, hybrid_.path());
        QCOMPARE(app.find<QPushButton>("protect")->text(), "&Protect CPUs 2-3");
        app.click("cpu-12");
        app.click("cpu-14", Qt::ShiftModifier);
        app.click("cpu-13", Qt::ControlModifier);
        QCOMPARE(app.session.selection(), CpuSet({12, 14}));
        app.keepPicture("map-hybrid");

        App::press(Qt::Key_L, Qt::ControlModifier);
        App::type("7-3\r");
        QVERIFY(app.banner("failure").contains("7-3"));
        QCOMPARE(app.find<QComboBox>("cpus")->currentText(), "12,14");
        App::press(Qt::Key_L, Qt::ControlModifier);
        App::type(" 0 \r");
        QCOMPARE(app.session.selection(), CpuSet{0});
        QCOMPARE(app.banner("failure"), "");

        app.tabTo("cpu-0");
        App::press(Qt::Key_Right, {}, 2);
        QCOMPARE(app.session.selection(), CpuSet{0});
        App::press(Qt::Key_Space, Qt::ControlModifier);
        QCOMPARE(app.session.selection(), CpuSet({0, 2}));
        App::press(Qt::Key_Tab); // Leaves the map at once.
        QCOMPARE(QApplication::focusWidget(), app.find("take-advice"));
        App::press(Qt::Key_Space);
        QVERIFY(app.find("cpu-10")->accessibleDescription().startsWith("Recommended"));
        QCOMPARE(app.session.selection(), CpuSet({10, 11}));
    }

    void doctorFollowsTheSelection() {
        App app({12}, hybrid_.path());
        App::press(Qt::Key_7, Qt::ControlModifier);
        const TablePart findings = app.table("diagnosis");
        const QString slow = "CPU 12: this machine has faster cores.";
        EVENTUALLY(findings.has(slow));
        QVERIFY(findings.find(slow).row() == 1 &&
                app.find<QPushButton>("treat")->text() == "Protec&t the core");
        findings.click(slow);
        QVERIFY(app.pane("finding").contains("Choose from CPUs 2-11"));
        app.session.select({3});
        QCOMPARE(findings.rows(), 0);
        EVENTUALLY(app.can("copy-boot-line") && findings.rows() == 2);
        App::press(Qt::Key_C, Qt::AltModifier);
        EVENTUALLY(QGuiApplication::clipboard()->text().startsWith("isolcpus=managed_irq,2-3 "));
        app.session.select(CpuSet::fromKernel("0-19"));
        EVENTUALLY(findings.placeholder().contains("housekeeping"));
    }

    void corePageExplainsACoreThatIsOwnedButSlow() {
        FakeMachine machine;
        machine.addServer(1, 1, 2, 1);
        const Path cpu = "sys/devices/system/cpu/cpu1";
        machine.write(cpu / "thermal_throttle/core_throttle_count", "40");
        machine.write(cpu / "cpufreq/cpuinfo_max_freq", "4000000");
        machine.write(cpu / "cpufreq/scaling_max_freq", "1200000");
        App app({1}, machine.path());
        app.click("go-core");
        EVENTUALLY(app.banner("slowdowns").contains("limited to 1.20 GHz"));
        QVERIFY(!app.banner("slowdowns").contains("heat")); // That was long ago.
        machine.write(cpu / "thermal_throttle/core_throttle_count", "41");
        EVENTUALLY(app.banner("slowdowns").contains("slowed by heat in the last minute"));
        app.session.select({0});
        QCOMPARE(app.banner("slowdowns"), "");
    }

    void hypervisorPageChartsStealAndListsExits() {
        App app({19}, hybrid_.path());
        App::press(Qt::Key_8, Qt::ControlModifier);
        const auto charts = app.find("hypervisor-charts")->findChildren<PlotView*>();
        const TablePart stats = app.table("trips");
        EVENTUALLY(app.label("exits-state").contains("needs the helper") &&
                   !app.can("count-exits"));
        EVENTUALLY(charts[1]->plot().placeholder.contains("not reported"));
        QVERIFY(charts[1]->plot().isEmpty()); // This machine has no CPU 19.

        QTest::qWait(1500);
        const VcpuUsage vcpu{
            7, 8, 0, "web", 1, {{"hlt", 400, 8'000'000, 90'000}, {"msr", 50, 100'000, 3000}}};
        Q_EMIT app.session.link().sampled(
            {.monotonicNs = monotonicNs(),
             .cpus = {
                 {.cpu = 19,
                  .intervalNs = 100'000'000,
                  .hardSources = {{"HVS", "Hyper-V timer interrupts", 25, 0}, {"LOC", "", 9, 9}},
                  .steal = Steal{1'000'000'000, 300'000'000},
                  .hypercalls = {{"send-ipi", "", 4, 8000}},
                  .vcpus = {vcpu},
                  .exitsIntervalNs = 100'000'000}}});
        EVENTUALLY(stats.rows() == 4 && !charts[1]->plot().isEmpty() &&
                   !charts[2]->plot().isEmpty());
        QCOMPARE(stats.cell("hlt, vCPU 1 of web", 3), "20.0 µs");
        QCOMPARE(stats.cell("hlt, vCPU 1 of web", 4), "90.0 µs");
        QCOMPARE(stats.cell("HVS, Hyper-V timer", 3), "–");
        QCOMPARE(charts[1]->plot().lines[0].points.last().y(), 30);
        app.keepPicture("hypervisor");
    }

    void mapFollowsHotplug() {
        FakeMachine machine;
        machine.addServer(1, 1, 4, 1);
        App app({2, 3}, machine.path());
        machine.setList("online", "0-2");
        EVENTUALLY(!app.find("cpu-3")->isEnabled());
        QCOMPARE(app.session.selection(), (CpuSet{2, 3}));
        QVERIFY(app.banner("notice").startsWith("CPU 3 went offline"));
        machine.setList("online", "0-3");
        EVENTUALLY(app.find("cpu-3")->isEnabled() && app.find<QComboBox>("cpus")->count() == 4);
    }

    void draggingARangeFiltersTheOffenders() {
        App app({19}, hybrid_.path());
        app.click("go-core");
        const auto await = [&](double seconds) {
            const double end = secondsOf(monotonicNs()) + seconds;
            EVENTUALLY(app.charts()[0]->plot().span.to > end);
        };
        const auto burst = [&](const char* name) {
            await(1.5);
            const std::uint64_t now = monotonicNs();
            Q_EMIT app.session.link().sampled({.monotonicNs = now,
                                               .cpus = {{.cpu = 19,
                                                         .intervalNs = 100'000'000,
                                                         .hardIrqs = 70'000,
                                                         .hardSources = {{name, name, 70'000}}}}});
            return secondsOf(now);
        };
        const double first = burst("first");
        const double second = burst("second");
        await(1);
        const TablePart offenders = app.table("offenders");
        EVENTUALLY(offenders.has("second"));

        PlotView* chart = app.charts()[1];
        const QString live = offenders.cell("second", OffenderModel::Count);
        app.click("pause");
        EVENTUALLY(app.label("tense") == "paused");
        QCOMPARE(offenders.cell("second", OffenderModel::Count), live);
        const Span frozen = chart->plot().span;
        const auto at = [&](double time) { return App::pointAt(*chart, time); };
        QTest::mousePress(chart, Qt::LeftButton, {}, at(first + 0.6));
        QTest::mouseMove(chart, at(first - 0.6));
        QTest::mouseRelease(chart, Qt::LeftButton, {}, at(first - 0.6));
        EVENTUALLY(offenders.has("first") && !offenders.has("second"));
        QVERIFY(std::ranges::all_of(app.charts(),
                                    [](auto* each) { return each->plot().band.has_value(); }));
        QCOMPARE(app.label("tense"), "marked");
        const auto* legend =
            static_cast<Legend*>(app.find("charts")->findChild<QWidget*>("legend"));
        const auto mean = [&](const char* name) {
            return std::ranges::find(legend->entries(), name, &Legend::Entry::name)->value;
        };
        QEvent leave(QEvent::Leave);
        QCoreApplication::sendEvent(chart, &leave);
        QVERIFY(mean("first") != "0/s" && mean("second") == "0/s");

        // The same with the keys: to the second burst, which the legend then reads out, and over
        // it.
        app.tabTo("charts");
        App::press(Qt::Key_Escape);
        const auto cursor = [&] { return chart->plot().cursor.value_or(0); };
        for (int presses = 0; std::abs(cursor() - second) > 0.16; ++presses) {
            QVERIFY(presses < 200);
            App::press(cursor() != 0 && cursor() < second ? Qt::Key_Right : Qt::Key_Left);
        }
        QCOMPARE(legend->entries().at(0).value, "700,000/s");
        App::press(Qt::Key_Left, {}, 2);
        App::press(Qt::Key_Right, Qt::ShiftModifier, 4);
        EVENTUALLY(!offenders.has("first") && offenders.has("second"));
        QCOMPARE(chart->plot().span, frozen);

        App::press(Qt::Key_Minus, {}, 9);
        QCOMPARE(chart->plot().span.length(), 3600);
        App::press(Qt::Key_L, Qt::AltModifier);
        EVENTUALLY(app.charts()[0]->plot().logarithmic);
        QCOMPARE(app.charts()[0]->plot().top, 1e6);
        app.click("clear-range");
        EVENTUALLY(chart->plot().span.to > frozen.to && !chart->plot().band);

        QWheelEvent wheel({60, 20}, {}, {}, {0, 6 * QWheelEvent::DefaultDeltasPerStep}, {}, {},
                          Qt::NoScrollPhase, false);
        QCoreApplication::sendEvent(chart, &wheel);
        QCOMPARE(chart->plot().span.length(), 5);
        QVERIFY(cursor() >= chart->plot().span.from && cursor() <= chart->plot().span.to);

        app.session.select({18});
        QCOMPARE(app.chartPoints(), 0);
    }

    void intrudersKeepSelectionAndScrollPosition() {
        App app({3}, hybrid_.path());
        IntruderReport report;
        for (Pid pid = 100; pid < 200; ++pid) {
            report.intruders.push_back(intruder(pid, "old" + std::to_string(pid), pid));
        }
        Q_EMIT app.session.link().intrudersChanged(report);
        app.click("go-intruders");
        const TablePart table = app.table("intruders");
        table.click("old150");
        const auto topRow = [&] { return table.view->indexAt({5, 5}).data().toString(); };
        const QString top = topRow();
        QVERIFY(top != "old199");

        Q_EMIT app.session.link().intrudersChanged(
            {.intruders = {intruder(1, "new1", 900), intruder(2, "new2", 901),
                           intruder(101, "old101", 902)},
             .complete = false});
        EVENTUALLY(table.rows() == 102);
        QCOMPARE(table.selected(), "old150");
        QCOMPARE(topRow(), top);
        QVERIFY(app.pane("details").contains("old150.service") && app.can("allow"));

        std::erase_if(report.intruders, [](const Intruder& each) { return each.pid == 150; });
        Q_EMIT app.session.link().intrudersChanged(report);
        EVENTUALLY(table.rows() == 99);
        QCOMPARE(topRow(), top);
        QVERIFY(table.selected().isEmpty() && !app.can("allow")); // Not passed on to a neighbour.
    }

    void intrudersAreSearchedCopiedAndExportedByKeyboard() {
        App app({3}, hybrid_.path());
        Q_EMIT app.session.link().intrudersChanged(
            {.intruders = {intruder(7, "jackd", 1), intruder(8, "jackd", 2),
                           intruder(9, "make", 3)}});
        App::press(Qt::Key_4, Qt::ControlModifier);
        const TablePart table = app.table("intruders");
        EVENTUALLY(table.rows() == 2);
        App::press(Qt::Key_F, Qt::ControlModifier);
        App::type("nothing");
        QVERIFY(table.rows() == 0 && table.placeholder().contains("Esc"));
        App::press(Qt::Key_Escape);
        App::type("refused  JACKD.SERV");
        App::press(Qt::Key_Down);
        QCOMPARE(table.selected(), "jackd");
        QVERIFY(app.pane("details").contains("8 and 7"));
        App::press(Qt::Key_C, Qt::ControlModifier);
        QVERIFY(QGuiApplication::clipboard()->text().contains(
            "Last\njackd\tRefused\t3\troot\tjackd.service\t8\t2\t1970-"));
        App::press(Qt::Key_A, Qt::AltModifier);
        EVENTUALLY(app.banner("failure").contains("which nothing protects now"));

        const FakeRoot folder;
        app.chooseFile("export-intruders", folder.path() / "list.json");
        QCOMPARE(Json::parse(readFile(folder.path() / "list.json"))["intruders"].size(), 2U);
        app.click("grouped");
        app.chooseFile("export-intruders", folder.path() / "list");
        QCOMPARE(std::ranges::count(readFile(folder.path() / "list.csv"), '\n'), 3);
        app.chooseFile("export-intruders", "/proc/list.csv");
        EVENTUALLY(app.dialog<QMessageBox>() &&
                   app.dialog<QMessageBox>()->text().contains("Cannot write /proc/list.csv"));
    }

    void onlyTheWindowsOwnReleaseIsNoNews() {
        App app({3}, hybrid_.path());
        app.session.setStatus({.cpus = {3, 5},
                               .protections = {{.cpus = {3}, .persistent = true},
                                               {.cpus = {5}, .persistent = true}}});
        const QSignalSpy losses(&app.session, &Session::protectionLost);
        app.session.setActivity(Session::Activity::Change, {3});
        app.session.setStatus({});
        QCOMPARE(losses.size(), 1);
        QVERIFY(losses[0][0].toString().contains("CPU 5"));
    }

    void alarmGoesWhenTheProtectionIsMended() {
        App app({3}, hybrid_.path());
        const auto become = [&](State state, const char* problem) {
            app.session.setStatus(
                {.cpus = {3}, .protections = {{.cpus = {3}, .state = state, .problem = problem}}});
        };
        become(State::Protected, "");
        become(State::Partial, "It broke.");
        QCOMPARE(app.banner("failure"), "It broke.");
        become(State::Protected, "");
        QCOMPARE(app.banner("failure"), "");

        become(State::Partial, "It broke.");
        Q_EMIT app.session.failed("Something else.");
        become(State::Protected, "");
        QCOMPARE(app.banner("failure"), "Something else.");
    }

    void previewWithoutAHelperChangesNothing() {
        App app;
        EVENTUALLY(app.session.recent().span.length() > 1);
        app.click("preview");
        EVENTUALLY(app.dialog());
        QVERIFY(!app.can("confirm") && app.banner("obstacle").contains("Start D-Bus"));
        app.dialog()->close();
        EVENTUALLY(app.can("preview"));
        QVERIFY(app.session.recent().span.length() > 1);
    }

    void workloadsListsWhatRunsNow() {
        App app;
        QProcess sleeper;
        sleeper.start("sleep", {"100"});
        app.click("run-here");
        App::press(Qt::Key_F, Qt::ControlModifier);
        App::type(QString("sleep %1").arg(sleeper.processId()));
        EVENTUALLY(app.table("programs").has("sleep"));
        App::press(Qt::Key_Down);
        QCOMPARE(app.find<QComboBox>("thread")->currentText(), "The whole process");
        App::press(Qt::Key_T, Qt::AltModifier);
        EVENTUALLY(
            app.find<QLineEdit>("command")->text().endsWith("core-shieldctl spin --duration 120"));
        QVERIFY(!app.can("put") && !app.can("start")); // There is no helper.
        QVERIFY(app.pane("admitted").contains("Start D-Bus"));
        sleeper.kill();
        EVENTUALLY(!app.table("programs").has("sleep"));
    }
};

QTEST_MAIN(PageTest)
#include "tst_pages.moc"
