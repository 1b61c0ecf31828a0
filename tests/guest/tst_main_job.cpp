// The main job, through the real window, as an ordinary user: watch a core, click Protect, type the
// password once, and see taskset blocked. test_window.py starts this inside a logind session.
#include "common/affinity.h"
#include "common/kernel_status.h"
#include "gui/main_window.h"
#include "gui/models/intruder_model.h"
#include "gui/models/task_model.h"
#include "tests/window_parts.h"

#include <QCheckBox>
#include <QDialog>
#include <QProcess>
#include <QTest>
#include <csignal>
#include <fcntl.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace coreshield;

namespace {

constexpr int patienceMs = 90'000;

/// polkit's own text agent, on a terminal that the test types into.
class Agent {
public:
    Agent() {
        Pipe ready = Pipe::open();
        const auto subject = std::to_string(getpid());
        const auto notify = std::to_string(ready.writer.get());
        int terminal = -1;
        pid_ = forkpty(&terminal, nullptr, nullptr, nullptr);
        if (pid_ == 0) {
            fcntl(ready.writer.get(), F_SETFD, 0);
            execlp("pkttyagent", "pkttyagent", "--process", subject.c_str(), "--notify-fd",
                   notify.c_str(), nullptr);
            _exit(127);
        }
        terminal_ = FileDescriptor(terminal);
        fcntl(terminal, F_SETFL, O_NONBLOCK);
        ready.writer = {};
        char byte = 0;
        QCOMPARE(read(ready.reader.get(), &byte, 1), 0);
    }
    Agent(const Agent&) = delete;
    Agent& operator=(const Agent&) = delete;
    ~Agent() {
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }

    const QByteArray& screen() {
        for (char byte = 0; read(terminal_.get(), &byte, 1) == 1;) {
            screen_ += byte;
        }
        return screen_;
    }

    qsizetype prompts() { return screen().count("Password:"); }

    void type(const QByteArray& line) {
        QCOMPARE(write(terminal_.get(), line.data(), static_cast<std::size_t>(line.size())),
                 line.size());
    }

private:
    pid_t pid_ = 0;
    FileDescriptor terminal_;
    QByteArray screen_;
};

class Load : public QProcess {
public:
    explicit Load(const QString& command) { startCommand(command); }
    Load(const Load&) = delete;
    Load& operator=(const Load&) = delete;
    ~Load() override {
        kill();
        waitForFinished();
    }

    Pid pid() const { return static_cast<Pid>(processId()); }
};

bool showsText(const QWidget& widget, const char* text) {
    return std::ranges::any_of(widget.findChildren<QLabel*>(),
                               [&](const QLabel* label) { return label->text().contains(text); });
}

State kernelState() {
    return statusFromKernel().stateOf({3});
}

} // namespace

class MainJob : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { QVERIFY(geteuid() != 0); }

    void protectsWithOneClickAndOnePassword() {
        Agent agent;
        const Load spinner("core-shieldctl spin --cpus 3");
        const Load hog("guest-load pin 3 hog");
        MainWindow window(Machine::read(), {3});
        const WindowParts page(window);

        // Watching needs no password here. Only eBPF can fill the table.
        QTRY_VERIFY_WITH_TIMEOUT(page.tasks.find("spinner").isValid(), patienceMs);
        QTRY_VERIFY_WITH_TIMEOUT(page.tasks.find("hog").isValid(), patienceMs);
        QTRY_VERIFY_WITH_TIMEOUT(page.fewestChartPoints() >= 5, patienceMs);
        QCOMPARE(page.notice->text(), "");
        QCOMPARE(page.state->text(), "Not protected");

        page.tasks.click(page.tasks.find("spinner"));
        QTest::mouseClick(page.workload, Qt::LeftButton);
        QTRY_VERIFY_WITH_TIMEOUT(page.ownershipPercent() > 20 && page.ownershipPercent() < 70,
                                 patienceMs);
        QVERIFY(window.grab().save("/tmp/window-unprotected.png"));

        QTest::mouseClick(page.button, Qt::LeftButton);
        QTRY_COMPARE_WITH_TIMEOUT(agent.prompts(), 1, patienceMs);
        QVERIFY(agent.screen().contains("reserve CPU 3"));
        QVERIFY(!page.button->isEnabled());
        const auto points = page.fewestChartPoints(); // The charts go on during the prompt.
        QTRY_VERIFY_WITH_TIMEOUT(page.fewestChartPoints() >= points + 5, patienceMs);
        QCOMPARE(kernelState(), State::Unprotected);

        agent.type("alice\n");
        QTRY_VERIFY_WITH_TIMEOUT(page.button->isEnabled(), patienceMs);
        QCOMPARE(page.failure->text(), "");
        QCOMPARE(page.state->text(), "Protected");
        QCOMPARE(kernelState(), State::Protected);
        QCOMPARE(affinityOf(spinner.pid()), CpuSet{3});

        QCOMPARE(QProcess::execute("taskset", {"-c", "3", "true"}), 1);
        QTRY_VERIFY_WITH_TIMEOUT(page.intruders.find("taskset").isValid(), patienceMs);
        const QModelIndex row = page.intruders.find("taskset");
        QCOMPARE(row.siblingAtColumn(IntruderModel::Result).data().toString(), "Refused");
        QCOMPARE(row.siblingAtColumn(IntruderModel::Asked).data().toString(), "3");
        QVERIFY(row.data(Qt::ToolTipRole).toString().contains("/usr/bin/taskset"));
        QVERIFY(page.intruders.find("hog").isValid());
        QVERIFY(!page.intruders.find("spinner").isValid());
        QTRY_VERIFY_WITH_TIMEOUT(!page.tasks.find("hog").isValid(), patienceMs);
        const auto pointsBefore = page.fewestChartPoints(); // A few seconds, for the picture.
        QTRY_VERIFY_WITH_TIMEOUT(page.fewestChartPoints() > pointsBefore + 40, patienceMs);
        QTRY_VERIFY_WITH_TIMEOUT(page.ownershipPercent() > 80, patienceMs);
        QVERIFY(window.grab().save("/tmp/window-protected.png"));

        QTest::mouseClick(page.button, Qt::LeftButton);
        QTRY_COMPARE_WITH_TIMEOUT(page.state->text(), "Not protected", patienceMs);
        QVERIFY(findPartitions().empty());
        QCOMPARE(agent.prompts(), 1);
    }

    void remoteSessionChartsProcUntilUnlocked() {
        MainWindow window(Machine::read(), {3});
        const WindowParts page(window);
        QTRY_VERIFY_WITH_TIMEOUT(page.notice->text().contains("password"), patienceMs);
        QTRY_VERIFY_WITH_TIMEOUT(page.fewestChartPoints() >= 5, patienceMs);

        QTest::mouseClick(page.button, Qt::LeftButton);
        QTRY_VERIFY_WITH_TIMEOUT(page.failure->text().contains("no polkit agent"), patienceMs);
        QVERIFY(window.grab().save("/tmp/window-locked.png"));

        Agent agent;
        QTest::mouseClick(page.button, Qt::LeftButton);
        QTRY_COMPARE_WITH_TIMEOUT(agent.prompts(), 1, patienceMs);
        agent.type("wrong\n");
        QTRY_VERIFY_WITH_TIMEOUT(page.failure->text().contains("not accepted"), patienceMs);
        QCOMPARE(kernelState(), State::Unprotected);

        QTest::mouseClick(page.button, Qt::LeftButton);
        QTRY_COMPARE_WITH_TIMEOUT(agent.prompts(), 2, patienceMs);
        agent.type("alice\n");
        QTRY_COMPARE_WITH_TIMEOUT(page.notice->text(), "", patienceMs);
        QTRY_COMPARE_WITH_TIMEOUT(page.state->text(), "Protected", patienceMs);
        QCOMPARE(agent.prompts(), 2);
    }

    void asksWhomToKeepAndAllowsAnIntruder() {
        const Load resident("guest-load pin 3 resident");
        const Load other("guest-load pin 3 other");
        MainWindow window(Machine::read(), {3});
        const WindowParts page(window);
        QTRY_VERIFY_WITH_TIMEOUT(page.tasks.find("resident").isValid() &&
                                     page.tasks.find("other").isValid(),
                                 patienceMs);

        QTest::mouseClick(page.button, Qt::LeftButton);
        QTRY_VERIFY_WITH_TIMEOUT(window.findChild<QDialog*>() != nullptr, patienceMs);
        auto* dialog = window.findChild<QDialog*>();
        QVERIFY(dialog->findChild<Banner*>("warnings")->text().startsWith("The service pinned"));
        dialog->findChild<QCheckBox*>(QString("resident-%1").arg(resident.pid()))->click();
        dialog->findChild<QCheckBox*>("redirect")->click();
        QTRY_VERIFY_WITH_TIMEOUT(showsText(*dialog, "succeed, on the others."), patienceMs);
        QVERIFY(dialog->grab().save("/tmp/window-preview.png"));
        QCOMPARE(kernelState(), State::Unprotected);
        dialog->findChild<QPushButton*>("confirm")->click();
        QTRY_VERIFY_WITH_TIMEOUT(page.state->text() == "Protected" && page.button->isEnabled(),
                                 patienceMs);
        QCOMPARE(affinityOf(resident.pid()), CpuSet{3});
        QCOMPARE(statusFromKernel().cpus, Machine::read().wholeCores({3}));

        const auto allow = [&](const char* name) {
            QTRY_VERIFY_WITH_TIMEOUT(page.intruders.find(name).isValid(), patienceMs);
            page.intruders.click(page.intruders.find(name));
            QTest::mouseClick(window.findChild<QPushButton*>("allow"), Qt::LeftButton);
        };
        allow("other");
        QTRY_VERIFY_WITH_TIMEOUT(affinityOf(other.pid()) == CpuSet{3} && page.button->isEnabled(),
                                 patienceMs);
        QCOMPARE(QProcess::execute("taskset", {"-c", "3", "true"}), 0);
        allow("taskset");
        QCOMPARE(page.intruders.find("taskset").siblingAtColumn(IntruderModel::Result).data(),
                 "Redirected");
        QVERIFY(window.findChild<Banner*>("advice")->text().contains("run --cpus 3 -- COMMAND"));

        qInfo("Ready for the partition to be broken");
        QTRY_VERIFY_WITH_TIMEOUT(window.findChild<Banner*>("events")->text().contains("repaired"),
                                 patienceMs);
        QTRY_COMPARE_WITH_TIMEOUT(page.state->text(), "Protected", patienceMs);
        QVERIFY(window.grab().save("/tmp/window-repaired.png"));
    }

    void reconnectsWhenTheHelperRestarts() {
        MainWindow window(Machine::read(), {3});
        const WindowParts page(window);
        const Load first("guest-load pin 3 before");
        QTRY_VERIFY_WITH_TIMEOUT(page.tasks.find("before").isValid(), patienceMs);

        qInfo("Ready for the helper to be killed");
        QTRY_VERIFY_WITH_TIMEOUT(page.notice->text().contains("has stopped"), patienceMs);
        const Load second("guest-load pin 3 after");
        QTRY_VERIFY_WITH_TIMEOUT(page.tasks.find("after").isValid(), patienceMs);
        QCOMPARE(page.notice->text(), "");
    }
};

QTEST_MAIN(MainJob)
#include "tst_main_job.moc"
