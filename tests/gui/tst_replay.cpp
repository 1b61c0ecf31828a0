// Recording, replay and the Interruptions page, with no helper.
#include "base/json.h"
#include "gui/app/replay_window.h"
#include "gui/models/offender_model.h"
#include "gui/models/trace_models.h"
#include "gui/style/translations.h"
#include "gui/widgets/figure_grid.h"
#include "recording/codec.h"
#include "tests/support/machines.h"
#include "tests/support/made_up_recording.h"
#include "tests/support/window_parts.h"

#include <QComboBox>
#include <QMenu>
#include <QMessageBox>
#include <QProgressBar>
#include <QScrollBar>

using namespace coreshield;

namespace {

struct Replayed : Hands {
    explicit Replayed(const Path& file) : window(Replay::Overview(file)) { take(window); }

    ReplayWindow window;
};

struct PaintCounter : QObject {
    explicit PaintCounter(QWidget& widget) { widget.installEventFilter(this); }

    bool eventFilter(QObject* /*watched*/, QEvent* event) override {
        count += event->type() == QEvent::Paint ? 1 : 0;
        return false;
    }

    int count = 0;
};

double highest(const PlotView& chart) {
    return chart.plot().bars.isEmpty()
               ? 0
               : std::ranges::max(chart.plot().bars, {}, &Plot::Bar::value).value;
}

} // namespace

class ReplayTest : public QObject {
    Q_OBJECT

    FakeRoot folder_;

private Q_SLOTS:
    void initTestCase() { installTranslations(); }

    void theLabsRecordingOpensWithOneClick() {
        App app;
        app.click("go-lab");
        app.click("replay-lab");
        EVENTUALLY(App::replayWindow());
        Hands lab;
        lab.take(*App::replayWindow());
        QVERIFY(lab.label("label").contains("test guest") && lab.label("origin").contains("QEMU"));
        QVERIFY(lab.find("findings")->isVisible() && lab.percent("unshielded") < 15 &&
                lab.percent("shielded") > 95);
        QCOMPARE(lab.pagesThatScroll({960, 500}).join("; "), "");
        QCOMPARE(lab.pagesThatScroll({1280, 720}).join("; "), "");
        lab.click("go-intruders");
        QVERIFY(!lab.table("intruders").has("lab-spinner"));
        for (const QString page : {"core", "interruptions", "intruders"}) {
            lab.click("go-" + page);
            const QWidget* shown = lab.find(page + "-page");
            EVENTUALLY(shown->size() ==
                       shown->parentWidget()->parentWidget()->size()); // No scroll bar.
            lab.keepPicture("replay-" + page);
        }
        QCOMPARE(lab.top->size(), QSize(1280, 720));
        lab.table("intruders").click("lab-intruder");
        QVERIFY(lab.pane("details").contains("guest-job.service") && !lab.can("allow"));
        const auto offers = lab.find<QMenu>("comparisons")->actions();
        QCOMPARE(offers.at(1)->text(), "Unshielded and Shielded");
        offers.first()->trigger();
        EVENTUALLY(lab.top->findChild<QWidget*>("compared"));
        QVERIFY(static_cast<FigureGrid*>(lab.find("compared"))->cell(1, 3).endsWith("points less"));
        lab.keepPicture("compared");
        lab.dialog()->close();
        lab.activate();
        App::press(Qt::Key_W, Qt::ControlModifier);
        QVERIFY(!App::replayWindow());
    }

    void corePageAnswersAndEachClickLeadsOn() {
        const Path file = folder_.path() / "answer";
        MadeUpRecording{.seconds = 4, .cpus = {3}, .name = "cc1plus", .hasDeadline = true}.write(
            file);
        Replayed app(file);
        EVENTUALLY(app.label("answer").contains(QRegularExpression(
            "^loop missed 5 of 4,000 deadlines in the 4 s from .*[.] The main cause: ")));
        auto* losses = app.find<PlotView>("losses");
        EVENTUALLY(losses->plot().layers.size() > 100);
        const auto tallest =
            std::ranges::max(losses->plot().layers, {}, [](const Plot::Layer& each) {
                return each.kind ? each.high - each.low : 0;
            });
        QVERIFY(tallest.kind == CauseKind::Task && tallest.high > 7 && tallest.high < 7.5);
        QCOMPARE(losses->plot().dots.size(), 5);
        app.table("offenders").click("cc1plus");
        QVERIFY(app.label("offender-advice").startsWith("Protect the core"));
        app.keepPicture("answer");

        const auto marks = losses->plot().marks;
        const double attempt = std::ranges::find(marks, Mark::Kind::Intruder, &Mark::kind)->at;
        QTest::mouseClick(losses, Qt::LeftButton, {},
                          {App::pointAt(*losses, attempt).x(), qRound(losses->area().top())});
        QVERIFY(app.find("details")->isVisible() && app.pane("details").startsWith("cc1plus"));

        app.click("go-core");
        QTest::mouseClick(losses, Qt::LeftButton, {},
                          App::pointAt(*losses, losses->plot().dots.last().at.x()));
        QVERIFY(app.find("misses")->isVisible() && app.table("misses").selected() == "Page faults");
    }

    void explainOpensTheCauseThatTheAnswerNames() {
        const Path file = folder_.path() / "cause";
        MadeUpRecording{.seconds = 4, .cpus = {3}, .name = "cc1plus"}.write(file);
        Replayed app(file);
        EVENTUALLY(app.label("answer").contains(QRegularExpression(
            "^loop lost 0[.][0-9]+% of its time on CPU 3 in the 4 s from .*, the largest "
            "part to cc1plus[.]$")));
        app.click("next-step");
        QCOMPARE(app.table("causes").selected(), "cc1plus");
        QVERIFY(app.pane("explained").startsWith("cc1plus\nProtect the core"));
    }

    void windowPaintsAndCancelsWhileTenHoursOpen() {
        // Of version 1, which has no index and takes seconds. Its CPUs are offline throughout.
        using recording::Frame;
        using recording::FrameKind;
        const Path file = folder_.path() / "night.csrec";
        MadeUpRecording night{.cpus = CpuSet::fromKernel("0-31"), .offlineFromSample = 0};
        std::string bytes =
            recording::preamble() + Frame{FrameKind::Header}.around(encoded(night.header()));
        bytes[recording::magic.size()] = 1;
        Sample sample{.monotonicNs = MadeUpRecording::startNs};
        for (const Cpu cpu : night.cpus.list()) {
            sample.cpus.push_back(night.cpuSample(cpu, 0));
            sample.cpus.back().intervalNs = 1'000'000'000;
        }
        for (int second = 0; second < 36'000; ++second) {
            sample.monotonicNs += 1'000'000'000;
            const recording::TimeRange range{sample.startNs(), sample.monotonicNs};
            bytes += Frame{FrameKind::Summary, range}.around(encoded(recording::Summary{sample}));
            bytes += Frame{FrameKind::Detail, range}.around({});
        }
        folder_.write("night.csrec", bytes);

        App app;
        app.chooseFile("go-open", file);
        EVENTUALLY(app.dialog<QProgressDialog>() &&
                   app.dialog()->findChild<QProgressBar*>()->value() > 0);
        PaintCounter paints(*app.find("go-core"));
        app.find("go-core")->update();
        EVENTUALLY(paints.count > 0);
        QVERIFY(!App::replayWindow() && app.dialog<QProgressDialog>());
        QTest::mouseClick(app.dialog()->findChild<QPushButton*>(), Qt::LeftButton);
        EVENTUALLY(!app.window.findChild<QProgressDialog*>());
        QTest::qWait(500);
        QVERIFY(!App::replayWindow() && app.banner("failure").isEmpty());
    }

    void aSpikeOpensItsTimelineByMouseAndKeys() {
        const Path file = folder_.path() / "<b>spike";
        MadeUpRecording{.seconds = 20, .spikeSample = 120, .name = "<b>x\x1b"}.write(file);
        const QString name = "<b>x\\x1b";
        Replayed app(file);
        const double spike = secondsOf(MadeUpRecording::startNs) + 12.05;
        QCOMPARE(app.label("label"), name);
        EVENTUALLY(app.label("worst") == "7.00 ms" && app.chartPoints() > 100);
        QTest::mouseClick(app.charts()[2], Qt::LeftButton, {},
                          App::pointAt(*app.charts()[2], spike));
        auto* spikes = app.find<PlotView>("spikes");
        QVERIFY(spikes->isVisible() && spikes->plot().ring && !app.can("apply-advice"));
        const QString told = app.pane("explained");
        QVERIFY2(
            told.startsWith("7.00 ms at") && told.contains("on CPU 3") &&
                told.contains("Protect the core") &&
                told.contains(name + " took 7.00 ms, from +0 ns\nPID 999, root, /usr/bin/" + name),
            qPrintable(told));
        for (const QLabel* label : app.window.findChildren<QLabel*>()) {
            QVERIFY(!label->text().contains("<b>") || label->textFormat() == Qt::PlainText);
        }

        QTest::mouseClick(spikes, Qt::LeftButton, {}, App::pointAt(*spikes, spike - 5));
        QVERIFY(!app.pane("explained").startsWith("7.00 ms") &&
                app.pane("explained").contains("task"));
        app.tabTo("spike-charts");
        for (int presses = 0; std::abs(spikes->plot().cursor.value_or(0) - spike) > 0.11;
             ++presses) {
            QVERIFY(presses < 200);
            App::press(spikes->plot().cursor.value_or(1e9) < spike ? Qt::Key_Right : Qt::Key_Left);
        }
        App::press(Qt::Key_Return);
        QCOMPARE(app.pane("explained"), told);

        const auto figure = [&](int column) {
            return static_cast<FigureGrid*>(app.find("percentiles"))->cell(1, column);
        };
        QCOMPARE(figure(0), "12,401");
        app.table("causes").click("Local timer");
        QCOMPARE(figure(0), "10,000");
        QVERIFY(app.pane("explained").contains("nohz_full=") && !spikes->plot().ring &&
                highest(*app.find<PlotView>("histogram")) > 1000);
        app.keepPicture("cause");
        App::press(Qt::Key_L, Qt::AltModifier);
        EVENTUALLY(app.find("longest")->isVisible());
        app.table("longest").click(name);
        QCOMPARE(app.pane("explained"), told);
        app.keepPicture("longest");
        app.click("show-starts");
        QCOMPARE(app.table("starts").cell(name, StartModel::Parent), name + " (0)");
        app.keepPicture("starts");

        app.find<QComboBox>("cpus")->setCurrentIndex(1); // CPU 2, which had no spike.
        EVENTUALLY(figure(0) == "6,200" && highest(*spikes) < 200 &&
                   app.pane("explained").contains("on CPU 2"));
    }

    void missesComeFirstAndOpenTheirParts() {
        const Path file = folder_.path() / "late";
        MadeUpRecording{.seconds = 20, .spikeSample = 120, .name = "logger", .hasDeadline = true}
            .write(file);
        Replayed app(file);
        app.click("go-interruptions");
        EVENTUALLY(app.table("misses").rows() == 21 && app.find("misses")->isVisible());
        QVERIFY(app.label("deadline-verdict")
                    .startsWith("21 of 20,000 cycles missed the deadline of 1.00 ms"));
        const QString worst = app.pane("explained");
        QVERIFY2(worst.contains("loop (SCHED_FIFO 50) on CPU 3") &&
                     worst.contains("logger meanwhile: task1") &&
                     worst.contains("logger (loop.c:12)"),
                 qPrintable(worst));
        const QWidget* shown = app.find("interruptions-page");
        EVENTUALLY(shown->size() == shown->parentWidget()->parentWidget()->size());
        app.keepPicture("misses");
        app.table("misses").click("Page faults");
        QVERIFY(app.pane("explained").contains("mlockall"));
        app.click("show-causes");
        QVERIFY(app.pane("explained").startsWith("7.00 ms at"));
    }

    void aMistypedDeadlineIsExplained() {
        App app;
        app.click("go-interruptions");
        app.tabTo("deadline");
        App::type("5");
        App::press(Qt::Key_Return);
        QVERIFY(app.label("trace-state").contains("with its unit") && !app.can("stacks"));
        App::type(" ms");
        App::press(Qt::Key_Return);
        QVERIFY(!app.label("trace-state").contains("with its unit") && app.can("stacks"));
    }

    void aLongRecordingGainsDetailOnZoomingIn() {
        const Path file = folder_.path() / "long";
        MadeUpRecording{.seconds = 1500, .cpus = {3}, .spikeSample = 14'900}.write(file, false);
        Replayed app(file);
        app.click("go-interruptions");
        auto* spikes = app.find<PlotView>("spikes");
        const auto slice = [&] { return qRound(spikes->plot().bars.value(1).span.length() * 10); };
        QVERIFY(highest(*spikes) == 7000 && slice() == 80); // The index hides no spike.
        EVENTUALLY(highest(*spikes) == 7000 && slice() == 50);
        auto* zoom = app.find<QComboBox>("spike-zoom");
        zoom->setCurrentIndex(zoom->findText("5 min"));
        EVENTUALLY(slice() == 10);
        zoom->setCurrentIndex(zoom->findText("30 s"));
        EVENTUALLY(slice() == 1 && highest(*spikes) == 7000);
        app.find<QScrollBar>("spike-position")->triggerAction(QScrollBar::SliderToMinimum);
        EVENTUALLY(slice() == 1 && highest(*spikes) < 200);
        QCOMPARE(spikes->plot().span.from, secondsOf(MadeUpRecording::startNs));

        // Both pages show one stretch, and a range goes when it is out of sight.
        QTest::mousePress(spikes, Qt::LeftButton, {}, spikes->rect().center());
        QTest::mouseMove(spikes, spikes->rect().center() + QPoint(50, 0));
        QTest::mouseRelease(spikes, Qt::LeftButton);
        app.click("go-core");
        QVERIFY(spikes->plot().band && app.charts()[0]->plot().band == spikes->plot().band);
        QVERIFY(app.charts()[0]->plot().span == spikes->plot().span);
        app.find<QScrollBar>("position")->triggerAction(QScrollBar::SliderToMaximum);
        EVENTUALLY(app.label("worst") == "7.00 ms" && !app.charts()[0]->plot().band);
    }

    void offlineTimeIsItsOwnCause() {
        const Path file = folder_.path() / "offline";
        MadeUpRecording{.seconds = 20, .cpus = {3}, .offlineFromSample = 150}.write(file);
        Replayed app(file);
        EVENTUALLY(app.table("offenders").cell("(offline)", OffenderModel::Share) == "25.00%");
        QVERIFY(std::ranges::count(app.charts()[0]->plot().marks, "CPU 3 offline", &Mark::text) ==
                1);
        app.keepPicture("offline");
    }

    void recordsReportsAndCompares() {
        App app;
        EVENTUALLY(app.session.whyNoEbpf());
        app.chooseFile("go-record", "/proc/one");
        QVERIFY(app.banner("failure").contains("/proc/one.csrec"));
        app.activate();
        const Path file = folder_.path() / "live.csrec";
        app.chooseFile("go-record", folder_.path() / "live");
        EVENTUALLY(app.find("go-record")->accessibleDescription() == "0:02");
        app.activate();
        app.keepPicture("recording");
        QCOMPARE(recording::Recording(file).flaws().size(), 1U); // It is still being made.
        App::press(Qt::Key_R, Qt::ControlModifier);
        QVERIFY(app.banner("news").endsWith("live.csrec."));

        folder_.write("cut.csrec", readFile(file).substr(0, file_size(file) - 1));
        folder_.write("notes.csrec", "notes");
        app.chooseFile("go-open", folder_.path() / "notes.csrec");
        EVENTUALLY(app.banner("failure").contains("not a Core Shield recording"));
        app.chooseFile("go-open", folder_.path() / "cut.csrec");
        EVENTUALLY(App::replayWindow());
        Hands cut;
        cut.take(*App::replayWindow());
        QVERIFY(cut.banner("notice").contains("cut off") && cut.banner("notice").contains("/proc"));
        cut.keepPicture("cut");
        cut.chooseFile("report", folder_.path() / "trace.json");
        EVENTUALLY(cut.banner("news").endsWith("trace.json.") && !cut.dialog());
        QVERIFY(Json::parse(readFile(folder_.path() / "trace.json"))["traceEvents"].size() > 20);
        cut.chooseFile("compare", file);
        EVENTUALLY(cut.top->findChild<QWidget*>("compared"));
        QVERIFY(static_cast<FigureGrid*>(cut.find("compared"))->cell(1, 3).contains("the same"));
    }

    void theWindowLosesAndLeaksNoFile() {
        const FakeRoot folder;
        const Path file = folder.path() / "run.csrec";
        MadeUpRecording{.name = "first"}.write(file);
        App app;
        EVENTUALLY(app.session.whyNoEbpf());
        app.chooseFile("go-record", file);
        EVENTUALLY(app.banner("news").endsWith("run.csrec.old."));
        QCOMPARE(recording::Recording(file.native() + ".old").header().label, "first");
        QVERIFY(errorOf([&] { MadeUpRecording().write(file); }).contains("in use"));
        app.window.finish();
        QVERIFY(recording::Recording(file).flaws().empty());

        Replayed old(file.native() + ".old");
        const auto exportOver = [&](const char* button, const Path& target) {
            old.activate();
            old.chooseFile(button, target);
            EVENTUALLY(old.dialog<QMessageBox>());
            old.keepPicture("replace");
            old.click("confirm");
        };
        folder.write("notes.csv", "notes");
        permissions(folder.path() / "notes.csv", std::filesystem::perms{0644});
        exportOver("report", folder.path() / "notes.csv");
        EVENTUALLY(old.banner("news").endsWith("notes.csv.") && !old.dialog());
        QVERIFY(status(folder.path() / "notes.csv").permissions() == std::filesystem::perms{0600});

        old.click("go-intruders");
        old.activate();
        old.chooseFile("export-intruders", folder.path() / "intruders.csv");
        QVERIFY(status(folder.path() / "intruders.csv").permissions() ==
                std::filesystem::perms{0600});
        exportOver("export-intruders", file);
        EVENTUALLY(old.dialog<QMessageBox>() &&
                   old.dialog<QMessageBox>()->text().contains("would be lost"));
        QVERIFY(recording::Recording(file).flaws().empty());
    }

    void selectingOtherCpusEndsARecording() {
        FakeMachine machine;
        machine.addServer(1, 1, 4, 1);
        App app({3}, machine.path());
        app.chooseFile("go-record", folder_.path() / "short");
        app.session.select({2});
        QVERIFY(app.banner("failure").startsWith("Other CPUs were selected"));
        QCOMPARE(app.find<QAbstractButton>("go-record")->text(), "Record…");
    }

    void adviceHasAButtonWhereCoreShieldCanApplyIt() {
        FakeMachine machine;
        machine.addServer(1, 1, 4, 1);
        App app({3}, machine.path());
        app.click("go-interruptions");
        EVENTUALLY(app.label("trace-state").contains("needs the helper") && !app.can("trace"));
        Q_EMIT app.session.link().sampled(
            {.monotonicNs = monotonicNs(), .cpus = {MadeUpRecording().cpuSample(3, 12)}});
        EVENTUALLY(app.table("causes").has("hog"));
        QVERIFY(app.find("apply-advice")->isVisible() && !app.can("apply-advice"));
        QVERIFY(app.label("why-no-remedy").contains("Start D-Bus"));
        app.keepPicture("remedy");
        app.table("causes").click("Local timer");
        QVERIFY(!app.find("apply-advice")->isVisible());
    }
};

QTEST_MAIN(ReplayTest)
#include "tst_replay.moc"
