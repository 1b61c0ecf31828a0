// Works through the window with real loads, and saves every page in both themes and two sizes.
#include "base/fields.h"
#include "gui/style/format.h"
#include "gui/style/translations.h"
#include "tests/guest/desktop_parts.h"
#include "tests/support/window_parts.h"

#include <QComboBox>
#include <QScrollArea>

using namespace coreshield;

namespace {

void save(App& app, const QString& name, bool isDialog = false) {
    for (const auto scheme : {Appearance::Scheme::Dark, Appearance::Scheme::Light}) {
        app.appearance.setScheme(scheme);
        for (const QSize size : {QSize(1920, 1080), QSize(960, 500), QSize(1280, 720)}) {
            app.window.resize(size);
            QTest::qWait(100);
            QCOMPARE(app.window.size(), size);
            pictureOf(app.window); // The layouts settle, and then the scroll bars.
            QTest::qWait(50);
            const QString file = QString("/tmp/screenshots/%1-%2-%3.png")
                                     .arg(name, nameOf(scheme).data())
                                     .arg(size.width());
            QWidget& shown = isDialog ? *app.dialog() : app.window;
            QPixmap picture = pictureOf(shown);
            if (size.width() < 1000) { // A projector at scale factor 2.
                picture = QPixmap(2 * shown.size());
                picture.setDevicePixelRatio(2);
                shown.render(&picture);
            }
            QVERIFY(picture.save(file));
            for (const auto* area : app.window.findChildren<QScrollArea*>()) {
                QVERIFY2(!area->isVisible() || area->widget()->width() <= area->width(),
                         qPrintable(file));
            }
        }
    }
}

} // namespace

class Screenshots : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void take() {
        installTranslations();
        QVERIFY(std::filesystem::create_directory("/tmp/screenshots"));
        const Load spinner("core-shieldctl spin --cpus 6");
        const Load waker("taskset -c 3 guest-load wake");
        const Load pair("guest-load pair");
        App app({6}, "/", {}, App::Models::Untested);
        const auto await = [&](double seconds) {
            const double end = app.session.timeline().span().to + seconds;
            EVENTUALLY(app.session.timeline().span().to > end);
        };
        EVENTUALLY(app.session.recent().total.time.has_value());
        await(45);
        save(app, "overview-open");

        app.click("go-core");
        EVENTUALLY(app.table("offenders").has("spinner"));
        app.table("offenders").click("spinner");
        app.click("workload");
        app.click("go-intruders"); // Under emulation, drawing charts would slow all else.
        await(5);
        const Load stress("timeout 900 taskset -c 6 stress -q -c 2 -i 1 -m 1 --vm-bytes 16M");
        const Load pinner("guest-load pin 6");
        await(11);
        const Span crowded{app.session.timeline().span().to - 8,
                           app.session.timeline().span().to - 2};
        app.click("protect");
        EVENTUALLY(app.label("state") == "Protected" && app.can("protect"));
        for (const char* command : {"taskset -c 6 true", "taskset -c 2,6 true", "taskset -c 6 true",
                                    "core-shieldctl spin --cpus 6"}) {
            Load(command).waitForFinished();
        }
        await(5);
        app.click("go-core");
        app.find<QComboBox>("zoom")->setCurrentIndex(3);
        QVERIFY(pictureOf(app.window).save("/tmp/screenshots/core-live-light-1280.png"));
        app.click("pause");
        PlotView* chart = app.charts()[0];
        const auto pointAt = [&](double time) { return App::pointAt(*chart, time); };
        QTest::mousePress(chart, Qt::LeftButton, {}, pointAt(crowded.from));
        QTest::mouseMove(chart, pointAt(crowded.to));
        QTest::mouseRelease(chart, Qt::LeftButton, {}, pointAt(crowded.to));
        QEvent leave(QEvent::Leave);
        QCoreApplication::sendEvent(chart, &leave);
        save(app, "core");

        QTest::mouseClick(chart, Qt::LeftButton, {}, pointAt(crowded.to)); // Clears the range.
        QTest::mouseClick(chart, Qt::LeftButton, {}, pointAt(crowded.to));
        save(app, "interruptions");

        app.click("go-overview");
        save(app, "overview");
        app.click("go-doctor");
        EVENTUALLY(app.can("copy-boot-line"));
        save(app, "doctor");
        app.click("go-hypervisor");
        save(app, "hypervisor");
        app.click("go-intruders");
        app.table("intruders").click("stress");
        save(app, "intruders");

        for (const char* rule : {"protect 6-7", "admit --cpus 6 --thread hot guest-load",
                                 "admit --cpus 7 qemu-system-x86_64"}) {
            QCOMPARE(QProcess::execute("core-shieldctl", QString("rules %1").arg(rule).split(' ')),
                     0);
        }
        app.click("go-workloads");
        EVENTUALLY(app.table("rules").rows() == 3 && app.table("programs").has("self-pinner"));
        await(2);
        app.table("programs").click("self-pinner");
        save(app, "workloads");
        app.click("add-rule");
        EVENTUALLY(app.dialog());
        save(app, "rule", true);
        app.dialog()->close();
        for (int rule = 0; rule < 3; ++rule) {
            QCOMPARE(QProcess::execute("core-shieldctl", {"rules", "remove", "1"}), 0);
        }
        QCOMPARE(QProcess::execute("core-shieldctl", {"release"}), 0);
    }

    void takeLab() {
        App app({6}, "/", {}, App::Models::Untested);
        app.click("go-lab");
        EVENTUALLY(app.can("start-lab") && app.session.recent().total.time.has_value());
        save(app, "lab-ready");
        app.click("start-lab");
        EVENTUALLY(app.percent("unshielded") > 0);
        QVERIFY(pictureOf(app.window).save("/tmp/screenshots/lab-running-light-1280.png"));
        EVENTUALLY(app.can("export-lab"));
        save(app, "lab");
        app.find<QComboBox>("topic")->setCurrentIndex(3);
        app.click("choice-1");
        app.click("play-lesson");
        save(app, "lesson");
    }
};

QTEST_MAIN(Screenshots)
#include "screenshots.moc"
