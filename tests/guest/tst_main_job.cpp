// The real window with the real helper, as an ordinary user. test_window.py starts each case inside
// a logind session.
#include "base/atomic_file.h"
#include "base/clock.h"
#include "base/json.h"
#include "gui/models/intruder_model.h"
#include "gui/models/program_model.h"
#include "gui/models/rule_model.h"
#include "gui/pages/lab_page.h"
#include "gui/style/theme.h"
#include "gui/style/translations.h"
#include "gui/widgets/figure_grid.h"
#include "recording/digest.h"
#include "system/kernel_status.h"
#include "tests/guest/desktop_parts.h"
#include "tests/support/window_parts.h"

#include <QComboBox>
#include <QMenu>
#include <QPlainTextEdit>
#include <QProgressBar>
#include <QSpinBox>
#include <QThread>
#include <ranges>

using namespace coreshield;

namespace {

bool showsText(const QWidget& widget, const char* text) {
    return std::ranges::any_of(widget.findChildren<QLabel*>(),
                               [&](const QLabel* label) { return label->text().contains(text); });
}

State kernelState() {
    return statusFromKernel().stateOf({3});
}

std::vector<Pid> processesCalled(std::string_view prefix) {
    auto pids = allProcesses();
    std::erase_if(pids, [&](Pid pid) {
        return !TaskStat::read({pid, pid}).value_or(TaskStat{}).name.starts_with(prefix);
    });
    return pids;
}

bool hasMark(const Hands& app, Mark::Kind kind) {
    return std::ranges::count(app.charts()[0]->plot().marks, kind, &Mark::kind) > 0;
}

enum class Steps : std::uint8_t { Short, Usual };

void startLab(App& app, Steps steps) {
    App::press(Qt::Key_6, Qt::ControlModifier);
    app.tabTo("step-length");
    App::press(Qt::Key_Home);
    if (steps == Steps::Usual) {
        App::press(Qt::Key_Down);
    }
    app.tabTo("start-lab");
    App::press(Qt::Key_Space);
}

/// Holds up the feed's thread until well after the kernel has no partition left.
void delayNewsOfRelease(App& app) {
    app.session.link().compute<bool>([](const Result<bool>&) {},
                                     [] {
                                         QDeadlineTimer limit(patienceMs());
                                         while (!protectedCpus().empty() && !limit.hasExpired()) {
                                             QThread::msleep(100);
                                         }
                                         QThread::sleep(10);
                                         return true;
                                     });
}

} // namespace

class MainJob : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() {
        QVERIFY(geteuid() != 0);
        installTranslations();
    }

    void protectsWithOneClickAndOnePassword() {
        Agent agent;
        const Load spinner("core-shieldctl spin --cpus 3");
        const Load hog("guest-load pin 3 hog");
        App app({3});
        const TablePart offenders = app.table("offenders");
        const TablePart intruders = app.table("intruders");

        // Watching needs no password here. Only eBPF can fill the table.
        app.click("go-core");
        EVENTUALLY(offenders.has("spinner") && offenders.has("hog") && app.chartPoints() >= 5);
        QCOMPARE(app.banner("notice"), "");
        QCOMPARE(app.label("state"), "Not protected");
        offenders.click("spinner");
        app.click("workload");
        EVENTUALLY(app.percent("ownership") > 20 && app.percent("ownership") < 70 &&
                   app.session.recent().span.length() > 2);

        app.click("protect");
        EVENTUALLY(agent.prompts() == 1);
        QVERIFY(agent.screen().contains("reserve CPU 3"));
        QVERIFY(!app.can("protect"));
        const double edge = app.charts()[0]->plot().span.to; // The charts go on during the prompt.
        EVENTUALLY(app.charts()[0]->plot().span.to > edge + 0.5);
        QCOMPARE(kernelState(), State::Unprotected);

        agent.type("alice\n");
        EVENTUALLY(app.can("protect"));
        QCOMPARE(app.banner("failure"), "");
        QCOMPARE(app.label("state"), "Protected");
        QCOMPARE(kernelState(), State::Protected);
        QCOMPARE(kernel().affinityOf(spinner.pid()), CpuSet{3});
        EVENTUALLY(app.percent("ownership") > 80 && !offenders.has("hog"));
        EVENTUALLY(app.session.isTracing() && app.label("worst") != "–"); // By the same password.
        EVENTUALLY(hasMark(app, Mark::Kind::Protected) && hasMark(app, Mark::Kind::Intruder));

        app.click("go-overview");
        const auto* comparison = app.find("comparison");
        const auto ownership = [&](int column) {
            return static_cast<const FigureGrid*>(comparison)
                ->cell(1, column)
                .chopped(1)
                .toDouble();
        };
        QVERIFY(ownership(1) > 20 && ownership(1) < 70 && ownership(2) > 80);
        QVERIFY2(app.pane("changes").contains("pinned there: hog.") &&
                     app.pane("changes").contains("IRQs to other CPUs"),
                 qPrintable(app.pane("changes")));

        app.click("go-intruders");
        QCOMPARE(QProcess::execute("taskset", {"-c", "3", "true"}), 1);
        EVENTUALLY(intruders.has("taskset"));
        QCOMPARE(intruders.cell("taskset", IntruderModel::Result), "Refused");
        QCOMPARE(intruders.cell("taskset", IntruderModel::Asked), "3");
        intruders.click("taskset");
        QVERIFY(app.pane("details").contains("/usr/bin/taskset"));
        QVERIFY(intruders.has("hog") && !intruders.has("spinner"));

        app.click("go-core");
        app.click("protect");
        EVENTUALLY(app.label("state") == "Not protected" && hasMark(app, Mark::Kind::Released));
        QVERIFY(protectedCpus().empty());
        QCOMPARE(agent.prompts(), 1);
        QCOMPARE(app.banner("failure"), "");
    }

    void tracesAppliesTheAdviceAndReplays() {
        Agent agent;
        const Load spinner("core-shieldctl spin --cpus 3");
        const Load hog("guest-load pin 3 hog");
        EVENTUALLY(!processesCalled("hog").empty() &&
                   kernel().affinityOf(spinner.pid()) == CpuSet{3});
        App app({3}, "/", {}, App::Models::Untested);
        app.session.setWorkload(spinner.pid(), "spinner");
        app.click("go-core");
        EVENTUALLY(app.percent("ownership") > 0 && app.session.whyNoTrace());
        QCOMPARE(app.label("worst"), "–");
        QCOMPARE(agent.prompts(), 0);

        // A wrong password costs the trace, and not the watch.
        app.click("go-interruptions");
        app.click("log-starts");
        app.click("trace");
        EVENTUALLY(agent.prompts() == 1);
        agent.type("wrong\n");
        EVENTUALLY(app.label("trace-state").contains("not accepted") && app.can("trace"));
        QVERIFY(!app.session.whyNoEbpf());
        app.click("trace");
        EVENTUALLY(agent.prompts() == 2);
        agent.type("alice\n");
        EVENTUALLY(app.table("causes").has("hog"));
        app.chooseFile("go-record", "/tmp/window-trace");
        app.activate();
        QCOMPARE(QProcess::execute("/usr/bin/true", {}), 0);
        app.click("show-starts");
        EVENTUALLY(app.table("starts").has("/usr/bin/true"));

        const auto* spikes = app.find<PlotView>("spikes");
        const auto isTask = [](const Plot::Bar& bar) { return bar.color == theme::otherTasks; };
        app.click("spike-pause");
        EVENTUALLY([&] {
            const auto bars = spikes->plot().bars;
            for (const Plot::Bar& bar : bars | std::views::filter(isTask)) {
                QTest::mouseClick(app.find("spikes"), Qt::LeftButton, {},
                                  App::pointAt(*spikes, bar.span.to));
                if (app.pane("explained").contains("Protect the core, which keeps")) {
                    return true;
                }
            }
            return false;
        }());
        QVERIFY2(
            app.pane("explained").contains(QString("\nPID %1, SCHED_OTHER, alice").arg(hog.pid())),
            qPrintable(app.pane("explained")));
        app.click("apply-advice");
        EVENTUALLY(agent.prompts() == 3);
        agent.type("alice\n");
        EVENTUALLY(app.label("state") == "Protected" && app.can("protect"));
        QCOMPARE(kernel().affinityOf(spinner.pid()), CpuSet{3});
        QVERIFY(!app.can("apply-advice") && app.label("why-no-remedy").contains("is protected"));
        app.click("go-core");
        EVENTUALLY(app.percent("ownership") > 80 && app.label("worst") != "–");
        app.click("go-record");
        QVERIFY2(app.banner("news").endsWith("in /tmp/window-trace.csrec."),
                 qPrintable(app.banner("failure")));

        app.chooseFile("go-open", "/tmp/window-trace.csrec");
        EVENTUALLY(App::replayWindow());
        Hands replay;
        replay.take(*App::replayWindow(), App::Models::Untested);
        QCOMPARE(replay.banner("notice"), "");
        QVERIFY(hasMark(replay, Mark::Kind::Protected) && replay.label("origin").contains("QEMU"));
        replay.click("go-interruptions");
        QVERIFY(replay.table("causes").has("hog"));
        replay.click("go-intruders");
        QCOMPARE(replay.table("intruders").cell("hog", IntruderModel::User), "alice");
    }

    void hiddenWindowTakesBatchesAndLosesNoSample() {
        App app({3});
        std::vector<Sample> samples;
        EVENTUALLY(app.session.timeline().span().length() > 0.5 && !app.session.whyNoEbpf());
        std::uint64_t oldestNs = 0;
        const QObject receiver;
        connect(&app.session.link(), &HelperLink::sampled, &receiver, [&](const Sample& sample) {
            samples.push_back(sample);
            oldestNs = std::max(oldestNs, monotonicNs() - sample.monotonicNs);
        });
        app.window.hide();
        EVENTUALLY(samples.size() > 25);
        QVERIFY(secondsOf(oldestNs) > 0.8);

        QTest::qWait(500); // Half a batch is held.
        app.window.show();
        const double shown = secondsOf(monotonicNs());
        EVENTUALLY(app.session.timeline().span().to > shown);
        double covered = 0;
        for (const Sample& sample : samples) {
            covered += secondsOf(sample.cpus.at(0).intervalNs);
        }
        const double passed = secondsOf(samples.back().monotonicNs - samples.front().startNs());
        QVERIFY2(std::abs(covered - passed) < 0.2, qPrintable(QString::number(covered - passed)));
    }

    void explainsMisses() {
        Agent agent;
        const Load loop("taskset -c 3 guest-loop lock");
        App app({3});
        EVENTUALLY(TaskStat::read({loop.pid(), loop.pid()}).value_or(TaskStat{}).threads == 2);
        app.session.setWorkload(loop.pid(), "guest-loop");
        app.click("go-interruptions");
        app.tabTo("deadline");
        App::type("50 ms");
        App::press(Qt::Key_Return);
        EVENTUALLY(agent.prompts() == 1);
        agent.type("alice\n");
        EVENTUALLY(app.table("misses").has("Lock, let go by holder") &&
                   app.find("misses")->isVisible());
        app.click("stacks");
        EVENTUALLY(app.table("misses").rows() > 30);
        app.table("misses").view->sortByColumn(2, Qt::DescendingOrder);
        app.table("misses").click("Lock, let go by holder");
        QVERIFY2(app.pane("explained").contains("readShared"), qPrintable(app.pane("explained")));
        QCOMPARE(agent.prompts(), 1);
        QVERIFY(pictureOf(app.window).save("/tmp/window-misses.png"));
    }

    void benchmarksAndShowsOutput() {
        Agent agent;
        const Load rival("taskset -c 3 guest-load bursts 1");
        App app({3});
        App::press(Qt::Key_B, Qt::ControlModifier);
        app.find<QLineEdit>("bench-command")->setText("guest-load work 300");
        app.find<QSpinBox>("bench-runs")->setValue(8);
        app.find<QComboBox>("bench-mode")->setCurrentText("Protected and unprotected");
        app.click("bench-start");
        EVENTUALLY(agent.prompts() == 1);
        agent.type("alice\n");
        EVENTUALLY(app.can("bench-export"));
        QCOMPARE(app.banner("bench-failure"), "");
        QVERIFY(app.pane("bench-summary").startsWith("With protection, the standard deviation"));
        QVERIFY(contains(app.find<PlotView>("runs")->plot().dots, "guest-load", &Plot::Dot::label));
        QVERIFY(statusFromKernel().cpus.empty() && agent.prompts() == 1);
        QVERIFY(pictureOf(*app.find("benchmark")).save("/tmp/window-benchmark.png"));

        app.click("bench-close");
        app.activate();
        app.click("go-workloads");
        app.find<QLineEdit>("command")->setText("sh -c 'echo result; echo trouble >&2; exit 3'");
        app.click("start");
        EVENTUALLY(app.label("launched-state") == "Ended with exit status 3" &&
                   app.find<QPlainTextEdit>("launched-output")->toPlainText() == "result\ntrouble");
        QVERIFY(pictureOf(app.window).save("/tmp/window-output.png"));
    }

    void threeClicksProtectAndTwoProveIt() {
        Agent agent;
        App app;
        EVENTUALLY(app.label("reason").contains("a second")); // A glance, before the first click.
        app.click("run-here");
        EVENTUALLY(app.table("programs").has("guest-load"));
        app.table("programs").click("guest-load");
        ++app.clicks;
        app.click("put");
        EVENTUALLY(agent.prompts() == 1);
        agent.type("alice\n");
        EVENTUALLY(app.can("next-step") && app.session.recent().span.length() > 2);
        QCOMPARE(app.clicks, 3);
        QCOMPARE(agent.prompts(), 1);
        QCOMPARE(kernel().affinityOf(processesCalled("guest-load").at(0)), app.session.selection());
        QVERIFY2(app.label("answer").contains(
                     QRegularExpression("^Before, guest-load lost [3-7][0-9][.].*, mostly to "
                                        "rival[.] Protected on CPU ., it loses <?[0-9][.]")),
                 qPrintable(app.label("answer")));
        QVERIFY(pictureOf(app.window).save("/tmp/window-proof.png"));

        app.chooseFile("next-step", "/tmp/window-proof.html");
        ++app.clicks; // On Save.
        EVENTUALLY(exists(Path("/tmp/window-proof.html")));
        QVERIFY(QString(readFile("/tmp/window-proof.html").c_str())
                    .contains(QRegularExpression("Before, guest-load lost.*>rival<",
                                                 QRegularExpression::DotMatchesEverythingOption)));
        QCOMPARE(app.clicks, 5);
        QCOMPARE(agent.prompts(), 1);
    }

    void runsALesson() {
        Agent agent;
        App app({3});
        app.click("go-lab");
        app.find<QComboBox>("topic")->setCurrentIndex(3);
        app.click("choice-0");
        EVENTUALLY(app.can("run-lesson"));
        app.click("run-lesson");
        EVENTUALLY(agent.prompts() == 1);
        agent.type("alice\n");
        EVENTUALLY(!processesCalled("lesson-loop").empty());
        app.click("run-lesson");
        EVENTUALLY(app.label("lesson-measured").contains("cancelled"));
        QVERIFY(processesCalled("lesson-loop").empty());
        app.click("run-lesson");
        EVENTUALLY(app.pane("lesson-explanation").startsWith("You were right"));
        QVERIFY(app.label("lesson-measured").endsWith("ms.") &&
                processesCalled("lesson-loop").empty());
    }

    void aLatePasswordUndoesNoLaterChoice() {
        Agent agent;
        App app({3}, "/", {}, App::Models::Untested);
        app.click("go-interruptions");
        EVENTUALLY(app.session.whyNoTrace() && app.can("trace"));
        app.click("trace");
        EVENTUALLY(agent.prompts() == 1);
        app.session.select({2});
        EVENTUALLY(app.session.timeline().span().length() > 1);
        agent.type("alice\n");
        EVENTUALLY(app.session.isTracing());
        const double edge = app.session.timeline().span().to;
        EVENTUALLY(app.session.timeline().span().to > edge + 1);
    }

    void newUserNeedsTwoClicksAndOnePassword() {
        Agent agent;
        App app;
        EVENTUALLY(app.label("reason").contains("a second")); // A glance, before the first click.
        const CpuSet core = app.session.selection();
        QVERIFY(!core.contains(0));
        app.click("run-here");
        app.find("command")->setFocus(); // Choosing the program does not count.
        App::type("guest-load wake");
        app.click("start");
        EVENTUALLY(agent.prompts() == 1);
        QVERIFY(processesCalled("guest-load").empty()); // It is held until it is admitted.
        agent.type("alice\n");
        EVENTUALLY(app.can("protect"));
        QCOMPARE(app.banner("failure"), "");
        QCOMPARE(statusFromKernel().stateOf(core), State::Protected);
        const Pid program = processesCalled("guest-load").at(0);
        QCOMPARE(kernel().affinityOf(program), core);
        QCOMPARE(app.clicks, 2);
        QCOMPARE(agent.prompts(), 1);
        EVENTUALLY(app.pane("admitted").contains(QString("guest-load (PID %1)").arg(program)));

        app.click("protect"); // Release gives it every CPU, though the window keeps off one.
        EVENTUALLY(app.label("state") == "Not protected" && app.can("protect"));
        QCOMPARE(kernel().affinityOf(program), kernel().affinityOf(static_cast<Pid>(getppid())));

        kill(static_cast<pid_t>(program), SIGKILL);
        EVENTUALLY(app.banner("failure").startsWith("guest-load ended with signal 9"));
        QVERIFY(processesCalled("guest-load").empty());
    }

    void picksAThreadAndEditsRulesByKeyboard() {
        const Load pair("guest-load pair");
        App app({3});
        App::press(Qt::Key_5, Qt::ControlModifier);
        EVENTUALLY(app.table("programs").has("guest-load"));
        App::press(Qt::Key_F, Qt::ControlModifier);
        App::type(QString::number(pair.pid()) + " guest");
        App::press(Qt::Key_Return);
        EVENTUALLY(app.find<QComboBox>("thread")->itemText(2).contains("hot"));
        app.tabTo("thread");
        App::press(Qt::Key_End);
        const Pid hot = app.find<QComboBox>("thread")->currentData().toList().at(1).toUInt();
        app.tabTo("put");
        App::press(Qt::Key_Space);
        EVENTUALLY(app.banner("news") == "hot now runs on CPU 3.");
        QCOMPARE(kernel().affinityOf(hot), CpuSet{3});
        QVERIFY(!kernel().affinityOf(pair.pid()).value_or(CpuSet{3}).contains(3));

        const TablePart rules = app.table("rules");
        const auto openDialog = [&](const char* button) {
            app.activate();
            EVENTUALLY(app.can(button));
            app.tabTo(button);
            App::press(Qt::Key_Space);
            EVENTUALLY(app.dialog() && app.dialog()->isActiveWindow());
        };
        const auto enter = [&](const char* field, const char* text) {
            app.tabTo(field);
            App::type(text);
        };
        openDialog("add-rule");
        App::press(Qt::Key_Down);
        enter("rule-program", "sleep");
        enter("rule-user", "nobody-at-all");
        App::press(Qt::Key_Return);
        EVENTUALLY(app.banner("problem").contains("nobody-at-all")); // The helper's refusal.
        QCOMPARE(app.find<QLineEdit>("rule-program")->text(), "sleep");
        App::press(Qt::Key_A, Qt::ControlModifier);
        App::type("alice");
        App::press(Qt::Key_Return);
        const QString admit = "Admit sleep, run by alice";
        EVENTUALLY(!app.dialog() && rules.has(admit));

        rules.click(admit);
        openDialog("edit-rule");
        enter("rule-cpus", "2");
        App::press(Qt::Key_Return);
        EVENTUALLY(!app.dialog() && rules.cell(admit, RuleModel::Cpus) == "2" && rules.rows() == 1);

        // A replacement that the helper refuses leaves the old rule.
        openDialog("add-rule");
        enter("rule-cpus", "2");
        App::press(Qt::Key_Return);
        const QString protect = "Protect at every boot";
        EVENTUALLY(!app.dialog() && rules.has(protect) && statusFromKernel().cpus.contains(2));
        rules.click(protect);
        openDialog("edit-rule");
        enter("rule-cpus", "all");
        App::press(Qt::Key_Return);
        EVENTUALLY(app.banner("problem").contains("housekeeping"));
        App::press(Qt::Key_Escape);
        QCOMPARE(rules.cell(protect, RuleModel::Cpus), "2");

        for (const QString& rule : {protect, admit}) {
            rules.click(rule);
            openDialog("remove-rule");
            app.click("confirm");
            EVENTUALLY(!rules.has(rule));
        }
        QVERIFY(!readValue(rulesFile).ends_with(']') && !statusFromKernel().cpus.contains(2));
    }

    /// A "run" holds CPU 3 as this begins.
    void putsAServiceResizesAndWithdraws() {
        App app({3});
        app.click("go-workloads");
        EVENTUALLY(app.label("explanation") == "Reserved for sleep, only until that ends.");
        EVENTUALLY(app.table("programs").has("desk.service"));
        app.table("programs").click("desk.service");
        QCOMPARE(app.table("programs").cell("desk.service", ProgramModel::Kind), "Service");
        app.click("put");
        EVENTUALLY(app.pane("admitted").contains("CPU 3: the unit desk.service") &&
                   app.can("protect"));
        QVERIFY(app.session.status().isLasting({3}));

        const auto resize = [&](const CpuSet& selection, const char* button, const CpuSet& result) {
            app.session.select(selection);
            QCOMPARE(app.find<QPushButton>("resize")->text(), button);
            QVERIFY(pictureOf(app.window)
                        .save(QString("/tmp/window-resize-%1.png").arg(result.size())));
            app.click("resize");
            EVENTUALLY(app.session.status().cpus == result && app.can("protect"));
        };
        resize({2, 3}, "&Grow to CPUs 2-3", {2, 3});
        resize({2}, "Release on&ly CPU 2", {3});

        QMenu* menu = app.find<QPushButton>("withdraw")->menu();
        menu->popup({});
        QCOMPARE(menu->actions().last()->text(), "the unit desk.service, from CPU 3");
        QTest::mouseClick(menu, Qt::LeftButton, {},
                          menu->actionGeometry(menu->actions().last()).center());
        EVENTUALLY(app.banner("news") == "Withdrew the unit desk.service from CPU 3.");
        QVERIFY(!app.pane("admitted").contains("desk"));

        app.activate();
        app.click("add-rule");
        EVENTUALLY(app.dialog() && app.dialog()->isActiveWindow());
        App::press(Qt::Key_Down);
        App::press(Qt::Key_Down);
        app.tabTo("rule-name");
        App::type("desk");
        app.click("while-running");
        QVERIFY(pictureOf(*app.dialog()).save("/tmp/window-rule.png"));
        app.click("confirm");
        EVENTUALLY(app.table("rules").has("Protect on demand for the unit desk.service"));
    }

    void runsTheLab() {
        Agent agent;
        App app({3});
        startLab(app, Steps::Short);
        EVENTUALLY(agent.prompts() == 1);
        agent.type("alice\n");
        EVENTUALLY(app.label("lab-status").contains(QRegularExpression("^Step [23]")));
        QVERIFY(!app.can("protect") && app.find<QProgressBar>("lab-progress")->value() >= 333);
        EVENTUALLY(app.can("protect"));
        QVERIFY2(app.label("lab-status").startsWith("Done"), qPrintable(app.label("lab-status")));
        QVERIFY(app.percent("unshielded") > 0 && app.percent("unshielded") < 30);
        QVERIFY(app.percent("shielded") >= app.percent("baseline") - 2);
        QCOMPARE(agent.prompts(), 1);
        QVERIFY(processesCalled("lab-").empty() && protectedCpus().empty());
        QCOMPARE(app.banner("failure"), "");

        app.chooseFile("export-lab", "/tmp/window-lab");
        QVERIFY(QString::fromStdString(readFile("/tmp/window-lab.html"))
                    .contains(app.label("unshielded")));
        replaceFile("/tmp/window-lab.json",
                    toJson(app.window.findChild<LabPage*>()->runner().progress().findings).dump());
    }

    void cancelsTheLabAtThePassword() {
        Agent agent;
        const Load pinnedTask("guest-load pin 3 resident");
        EVENTUALLY(!processesCalled("resident").empty() &&
                   kernel().affinityOf(pinnedTask.pid()) == CpuSet{3});
        App app({3});
        app.session.setWorkload(pinnedTask.pid(), "resident");
        startLab(app, Steps::Short);
        EVENTUALLY(app.dialog() && showsText(*app.dialog(), "resident (PID"));
        QCOMPARE(agent.prompts(), 0);
        app.click("confirm");
        app.activate();
        EVENTUALLY(agent.prompts() == 1);
        App::press(Qt::Key_Space);
        EVENTUALLY(app.label("lab-status").startsWith("The lab was cancelled"));
        QVERIFY(processesCalled("lab-").empty() && protectedCpus().empty());
        QVERIFY(app.find("start-lab")->hasFocus());
        QCOMPARE(app.session.workload(), pinnedTask.pid());
    }

    void labIsCancelledAndThenKilled() {
        App app({3});
        const auto isShielded = [&] {
            return app.percent("shielded") > 0 && kernelState() == State::Protected;
        };
        startLab(app, Steps::Usual); // A short one can end before a slow window shows it.
        EVENTUALLY(isShielded());
        QCOMPARE(processesCalled("lab-").size(), 10U);
        EVENTUALLY(!app.session.held().empty());
        delayNewsOfRelease(app);
        app.click("start-lab");
        EVENTUALLY(app.can("protect"));
        QVERIFY2(app.label("lab-status").startsWith("The lab was cancelled"),
                 qPrintable(app.label("lab-status")));
        QCOMPARE(app.label("state"), "Not protected");
        QVERIFY(processesCalled("lab-").empty() && protectedCpus().empty());
        QCOMPARE(app.label("baseline"), "");

        EVENTUALLY(app.can("start-lab"));
        app.click("start-lab");
        EVENTUALLY(isShielded());
        qInfo("Ready to be killed");
        EVENTUALLY(false);
    }

    void remoteSessionChartsProcUntilUnlocked() {
        App app({3});
        app.click("go-core");
        EVENTUALLY(app.banner("notice").contains("password") && app.chartPoints() >= 5);

        app.click("protect");
        EVENTUALLY(app.banner("failure").contains("no polkit agent"));
        QVERIFY(pictureOf(app.window).save("/tmp/window-locked.png"));

        Agent agent;
        app.click("protect");
        EVENTUALLY(agent.prompts() == 1);
        agent.type("wrong\n");
        EVENTUALLY(app.banner("failure").contains("not accepted"));
        QCOMPARE(kernelState(), State::Unprotected);

        app.click("protect");
        EVENTUALLY(agent.prompts() == 2);
        agent.type("alice\n");
        EVENTUALLY(app.banner("notice").isEmpty() && app.label("state") == "Protected");
        QCOMPARE(agent.prompts(), 2);
    }

    void asksWhomToKeepAndAllowsAnIntruder() {
        const Load pinnedTask("guest-load pin 3 resident");
        const Load other("guest-load pin 3 other");
        App app({3});
        app.click("go-core");
        EVENTUALLY(app.table("offenders").has("resident") && app.table("offenders").has("other"));

        app.click("protect");
        EVENTUALLY(app.dialog());
        QVERIFY(app.banner("warnings").startsWith("The service pinned"));
        app.click(QString("resident-%1").arg(pinnedTask.pid()));
        app.click("redirect");
        EVENTUALLY(showsText(*app.dialog(), "instead of refusing them."));
        QVERIFY(pictureOf(*app.dialog()).save("/tmp/window-preview.png"));
        QCOMPARE(kernelState(), State::Unprotected);
        app.click("confirm");
        EVENTUALLY(app.label("state") == "Protected" && app.can("protect"));
        QCOMPARE(kernel().affinityOf(pinnedTask.pid()), CpuSet{3});
        QCOMPARE(statusFromKernel().cpus, Machine::read().wholeCores({3}));

        app.click("go-intruders");
        const auto allow = [&](const char* name) {
            EVENTUALLY(app.table("intruders").has(name));
            app.table("intruders").click(name);
            app.click("allow");
        };
        allow("other");
        EVENTUALLY(kernel().affinityOf(other.pid()) == CpuSet{3} && app.can("protect"));
        QCOMPARE(QProcess::execute("taskset", {"-c", "3", "true"}), 0);
        allow("taskset");
        QCOMPARE(app.table("intruders").cell("taskset", IntruderModel::Result), "Redirected");
        QVERIFY(app.banner("news").contains("has ended") && app.find("command")->isVisible());

        qInfo("Ready for the partition to be broken");
        EVENTUALLY(app.banner("events").contains("repaired") && app.label("state") == "Protected");
        QCOMPARE(app.banner("failure"), "");
        QVERIFY(pictureOf(app.window).save("/tmp/window-repaired.png"));

        QCOMPARE(QProcess::execute("core-shieldctl", {"release"}), 0);
        EVENTUALLY(app.banner("failure").contains("released elsewhere"));
    }

    void explainsABusySiblingAndTakesItOffline() {
        const Load spinner("core-shieldctl spin --cpus 3");
        const Load sibling("guest-load pin 2 sibling");
        App app({3});
        app.click("go-core");
        EVENTUALLY(app.banner("slowdowns").contains("slowed by CPU 2") &&
                   app.table("offenders").has("spinner"));
        app.table("offenders").click("spinner");
        app.click("workload");
        QVERIFY(pictureOf(app.window).save("/tmp/window-slow.png"));
        app.click("go-doctor");
        EVENTUALLY(app.table("diagnosis")
                       .has("The eBPF programs that measure, trace and guard all work here."));
        QVERIFY(pictureOf(app.window).save("/tmp/window-findings.png"));

        app.click("go-core");
        app.click("preview");
        EVENTUALLY(app.dialog());
        app.click("offline-sibling");
        EVENTUALLY(showsText(*app.dialog(), "Take CPU 2 offline."));
        QCOMPARE(app.dialog()->windowTitle(), "Protect CPU 3");
        QVERIFY(pictureOf(*app.dialog()).save("/tmp/window-sibling.png"));
        app.click("confirm");
        EVENTUALLY(app.label("state") == "Protected" && app.can("protect") &&
                   app.banner("slowdowns").isEmpty());
        QCOMPARE(app.banner("failure"), "");
        QCOMPARE(Machine::read().online, (CpuSet{0, 1, 3}));
        QCOMPARE(kernel().affinityOf(spinner.pid()), CpuSet{3});
        app.click("protect");
        EVENTUALLY(app.label("state") == "Not protected" &&
                   app.session.machine().online.size() == 4);
    }

    void stopsCountingExitsWithoutAPassword() {
        Agent agent;
        App app({3});
        app.click("go-hypervisor");
        EVENTUALLY(app.can("count-exits") && app.session.recent().total.time.has_value());
        app.click("count-exits");
        EVENTUALLY(agent.prompts() == 1);
        agent.type("alice\n");
        EVENTUALLY(app.session.isCountingExits() && app.session.isTracing());
        const QStringList mayTrace{"-a", "org.coreshield.trace", "-p", QString::number(getpid())};
        QCOMPARE(QProcess::execute("pkcheck", mayTrace), 0);
        qInfo("Ready for the password to be forgotten");
        EVENTUALLY(QProcess::execute("pkcheck", mayTrace) == 2);
        app.click("go-core");
        EVENTUALLY(!app.session.recent().total.exitsIntervalNs);
        QVERIFY(app.session.isTracing());
        app.session.select({2}); // Anything else is asked about anew.
        EVENTUALLY(!app.session.isTracing());
    }

    void admitsAVmAndCountsItsExits() {
        App app({3});
        app.click("go-hypervisor");
        QVERIFY(app.label("platform").contains("virtual CPU only"));
        const TablePart vms = app.table("vms");
        const TablePart stats = app.table("trips");
        EVENTUALLY(vms.has("web-1"));
        vms.click("web-1");
        app.click("put-vm");
        EVENTUALLY(app.banner("failure").contains("has 2 vCPUs"));
        QCOMPARE(kernelState(), State::Unprotected);

        app.session.select({2, 3});
        EVENTUALLY(app.can("put-vm"));
        app.click("put-vm");
        EVENTUALLY(app.banner("news").contains("Each vCPU of web-1"));
        EVENTUALLY(vms.cell("web-1", 1) == "2-3");
        QCOMPARE(stats.rows(), 0);
        app.click("count-exits");
        EVENTUALLY(stats.has("hlt, vCPU 0 of web-1") && app.session.recent().span.length() > 9);
        QVERIFY(app.label("exits-state").startsWith("Counting"));
        QVERIFY(pictureOf(app.window).save("/tmp/window-hypervisor.png"));

        app.click("go-core");
        EVENTUALLY(app.table("offenders").has("vCPU 0 of web-1") &&
                   !app.session.recent().total.exitsIntervalNs);
        app.click("go-doctor");
        EVENTUALLY(app.can("read-audit") && app.can("copy-boot-line"));
        app.click("read-audit");
        const QString watch = "An audit rule watches a file or a folder.";
        EVENTUALLY(app.table("diagnosis").has(watch));
        app.table("diagnosis").click(watch);
        QVERIFY(app.pane("finding").contains("auditctl -W /etc/motd"));
        QVERIFY(pictureOf(app.window).save("/tmp/window-doctor.png"));
    }

    void reconnectsWhenTheHelperRestarts() {
        App app({3});
        app.click("go-core");
        const Load first("guest-load pin 3 before");
        EVENTUALLY(app.table("offenders").has("before"));
        const double start = app.session.timeline().span().from;

        // A silent helper holds up no change for ever, and the kernel corrects a stale status.
        const Pid helper = processesCalled("core-shield-hel").at(0);
        qInfo("Ready for the helper to be stopped");
        EVENTUALLY(TaskStat::read({helper, helper}).value_or(TaskStat{}).state == 'T');
        std::optional<State> refreshed;
        app.session.refreshStatus([&] { refreshed = app.session.status().stateOf({3}); });
        QTest::qWait(2000); // For what the helper had sent.
        Status stale;
        stale.add({.cpus = {3}, .state = State::Protected});
        app.session.setStatus(stale);
        EVENTUALLY(refreshed);
        QVERIFY(refreshed == State::Unprotected);

        qInfo("Ready for the helper to be killed");
        EVENTUALLY(app.banner("notice").contains("has stopped"));
        const Load second("guest-load pin 3 after");
        EVENTUALLY(app.table("offenders").has("after"));
        QCOMPARE(app.banner("notice"), "");
        QCOMPARE(app.session.timeline().span().from, start);

        app.chooseFile("go-record", "/tmp/window-offline.csrec");
        EVENTUALLY(exists(Path("/tmp/window-offline.csrec")));
        app.activate();
        qInfo("Ready for CPU 3 to go offline");
        EVENTUALLY(app.banner("notice").startsWith("CPU 3 went offline"));
        EVENTUALLY(app.table("offenders").has("(offline)"));
        app.session.setWorkload(0); // Subscribing anew keeps the CPU.
        QTest::qWait(3000);
        QVERIFY(!app.session.whyNoEbpf() && app.session.timeline().span().from == start);
        pictureOf(app.window).save("/tmp/window-offline.png");
        app.click("go-overview");
        QVERIFY(!app.find("cpu-3")->isEnabled() && app.session.selection().contains(3));
        app.window.finish();
        QVERIFY(recording::Digest("/tmp/window-offline.csrec").merged.offlineNs > 3'000'000'000U);
    }
};

QTEST_MAIN(MainJob)
#include "tst_main_job.moc"
