// The desktop's habits. It runs on a session bus of its own, where the test stands in for the
// desktop's services.
#include "base/clock.h"
#include "gui/app/tray.h"
#include "gui/style/theme.h"
#include "gui/style/translations.h"
#include "tests/support/support.h"
#include "tests/support/window_parts.h"

#include <QAccessible>
#include <QComboBox>
#include <QDBusConnection>
#include <QDialog>
#include <QProcess>
#include <QSignalSpy>
#include <QSplitter>
#include <QThread>
#include <QTranslator>
#include <atomic>
#include <cmath>

using namespace coreshield;

namespace {

/// By WCAG 2.
double contrast(const QColor& one, const QColor& other) {
    const auto luminance = [](const QColor& color) {
        const auto linear = [](double part) {
            return part <= 0.04045 ? part / 12.92 : std::pow((part + 0.055) / 1.055, 2.4);
        };
        return (0.2126 * linear(color.redF())) + (0.7152 * linear(color.greenF())) +
               (0.0722 * linear(color.blueF())) + 0.05;
    };
    return std::max(luminance(one) / luminance(other), luminance(other) / luminance(one));
}

/// Calls `check` with each page showing, and then each dialog that opens without a helper.
void tour(App& app, const std::function<void(QWidget&)>& check) {
    for (const char* page : namesOf(PageId{})) {
        app.click(QString("go-") + page);
        check(app.window);
    }
    const auto checkDialog = [&] {
        EVENTUALLY(app.dialog());
        check(*app.dialog());
        app.dialog()->close();
        app.activate();
    };
    App::press(Qt::Key_F1);
    checkDialog();
    Q_EMIT app.find<QPushButton>("add-rule")->clicked();
    checkDialog();
    app.click("preview");
    checkDialog();
}

QList<QWidget*> shownIn(QWidget& window) {
    auto widgets = window.findChildren<QWidget*>();
    widgets.removeIf(
        [&](const QWidget* each) { return !each->isVisible() || each->window() != &window; });
    return widgets;
}

} // namespace

class NotificationServer : public QObject {
    Q_OBJECT
    Q_CLASSINFO("D-Bus Interface", "org.freedesktop.Notifications")

public:
    QStringList shown;

public Q_SLOTS:
    uint Notify(const QString& /*application*/, uint /*replaces*/, const QString& /*icon*/,
                const QString& summary, const QString& body, const QStringList& /*actions*/,
                const QVariantMap& /*hints*/, int /*timeout*/) {
        shown << summary + u'|' + body;
        return 1;
    }
};

class Portal : public QObject {
    Q_OBJECT
    Q_CLASSINFO("D-Bus Interface", "org.freedesktop.portal.Settings")

public Q_SLOTS:
    QDBusVariant Read(const QString& /*group*/, const QString& /*key*/) {
        return QDBusVariant(QVariant::fromValue(QDBusVariant(1U)));
    }

Q_SIGNALS:
    // NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): moc defines it.
    void SettingChanged(const QString& group, const QString& key, const QDBusVariant& value);
};

class TrayHost : public QObject {
    Q_OBJECT
    Q_CLASSINFO("D-Bus Interface", "org.kde.StatusNotifierWatcher")
    Q_PROPERTY(bool IsStatusNotifierHostRegistered MEMBER registered CONSTANT)

public:
    bool registered = true;
    std::atomic<int> icons = 0;

public Q_SLOTS:
    void RegisterStatusNotifierItem(const QString& /*service*/) { ++icons; }
};

class DesktopTest : public QObject {
    Q_OBJECT

    static bool offer(QObject& server, const QString& name, const QString& path) {
        QDBusConnection bus = QDBusConnection::sessionBus();
        QObject::connect(&server, &QObject::destroyed,
                         [name] { QDBusConnection::sessionBus().unregisterService(name); });
        return bus.registerObject(path, &server, QDBusConnection::ExportAllContents) &&
               bus.registerService(name);
    }

private Q_SLOTS:
    void initTestCase() {
        QVERIFY2(qEnvironmentVariableIsSet("CORE_SHIELD_PRIVATE_SESSION_BUS"),
                 "Run it through CTest.");
        installTranslations();
    }

    void closesToTheTrayOnlyIfThereIsOne() {
        QThread desktop; // Qt asks the host with a call that blocks this thread.
        TrayHost host;
        QVERIFY(offer(host, "org.kde.StatusNotifierWatcher", "/StatusNotifierWatcher"));
        QCoreApplication::processEvents(); // The session bus delivers nothing before this.
        host.moveToThread(&desktop);
        desktop.start();
        const auto stop = qScopeGuard([&] {
            QDBusConnection::sessionBus().unregisterObject("/StatusNotifierWatcher");
            desktop.quit();
            desktop.wait();
        });
        App app;
        const QSignalSpy quits(&app.window, &MainWindow::quitWanted);
        QAction* choice = app.window.findChild<QAction*>("tray");
        const Tray* tray = app.window.findChild<Tray*>();
        QVERIFY(!tray->isVisible() && tray->toolTip().endsWith("Not protected"));
        choice->trigger();
        app.window.close();
        if (QGuiApplication::platformName() != "xcb") { // Offscreen has no tray.
            QCOMPARE(quits.size(), 1);
            return;
        }
        EVENTUALLY(host.icons > 0);
        QVERIFY(quits.isEmpty() && !app.window.isVisible());
        tray->contextMenu()->actions().first()->trigger();
        QVERIFY(app.window.isVisible());
        tray->contextMenu()->actions().last()->trigger();
        QCOMPARE(quits.size(), 1);
    }

    void notificationsAreFewAndPlain() {
        NotificationServer server;
        QVERIFY(offer(server, "org.freedesktop.Notifications", "/org/freedesktop/Notifications"));
        Session session;
        const QWidget inactive;
        Notifier notifier(session, inactive, std::chrono::seconds(1));
        Q_EMIT session.link().intrudersChanged({.intruders = {{.id = 999, .name = "yesterday"}}});
        for (std::uint64_t id = 0; id < 200; ++id) {
            const Intruder row{
                .id = id, .name = "p" + std::to_string(id % 50), .lastMonotonicNs = monotonicNs()};
            Q_EMIT session.link().intrudersChanged({.intruders = {row}, .complete = false});
        }
        session.setStatus(
            {.cpus = {1},
             .protections = {{.cpus = {1}, .state = State::Protected, .persistent = false}}});
        session.setStatus({.cpus = {1},
                           .protections = {{.cpus = {1},
                                            .state = State::Partial,
                                            .problem = "<b> got in.",
                                            .persistent = false}}});
        EVENTUALLY(server.shown.size() == 3);
        QVERIFY(server.shown[0].startsWith("Kept off: p0|"));
        QCOMPARE(server.shown[1], "A core has lost its protection|&lt;b&gt; got in.");
        QVERIFY(server.shown[2].startsWith("Kept off: p1, p2, p3 and 46 more|"));

        notifier.setEnabled(false);
        Q_EMIT session.protectionLost("unheard");
        notifier.setEnabled(true);
        Q_EMIT session.protectionLost("heard");
        EVENTUALLY(server.shown.last().endsWith("|heard"));
        QVERIFY(!server.shown.join("").contains("unheard"));
    }

    void followsTheDesktopsDarkness() {
        Portal portal;
        QVERIFY(offer(portal, "org.freedesktop.portal.Desktop", "/org/freedesktop/portal/desktop"));
        App app;
        const auto isDark = [&] {
            return app.window.grab().toImage().pixelColor(2, 2).lightness() < 100;
        };
        EVENTUALLY(isDark());
        Q_EMIT portal.SettingChanged("org.freedesktop.appearance", "color-scheme",
                                     QDBusVariant(0U));
        EVENTUALLY(!isDark());
        app.window.findChild<QAction*>("dark")->trigger();
        EVENTUALLY(isDark());
    }

    void textIsReadableInBothThemes() {
        for (const bool dark : {false, true}) {
            const QPalette colors = theme::palette(dark);
            for (const auto ground : {QPalette::Window, QPalette::Base}) {
                QVERIFY(contrast(colors.color(QPalette::Text), colors.color(ground)) >= 7);
                QVERIFY(contrast(theme::secondaryText(colors), colors.color(ground)) >= 4.5);
            }
            QVERIFY(contrast(colors.color(QPalette::HighlightedText),
                             colors.color(QPalette::Highlight)) >= 4.5);
        }
    }

    void controlsHaveNamesAndKeysOfTheirOwn() {
        App app;
        tour(app, [](QWidget& window) {
            QSet<QString> keys;
            for (QWidget* widget : shownIn(window)) {
                const QString what =
                    widget->objectName() + u' ' + widget->metaObject()->className();
                const bool isPart = widget->focusProxy() != nullptr ||
                                    widget->parentWidget()->inherits("QAbstractScrollArea");
                if (widget->focusPolicy() != Qt::NoFocus && !isPart) {
                    QVERIFY2(!QAccessible::queryAccessibleInterface(widget)
                                  ->text(QAccessible::Name)
                                  .isEmpty(),
                             qPrintable(what));
                }
                const QString key =
                    QKeySequence::mnemonic(widget->property("text").toString()).toString();
                QVERIFY2(key.isEmpty() || !keys.contains(key), qPrintable(what + u' ' + key));
                keys << key;
            }
        });
    }

    /// Every message that lupdate finds gets brackets. Text without them would stay English.
    void allTextIsTranslatable() {
        const FakeRoot folder;
        const QString catalogue = (folder.path() / "core-shield_de.ts").c_str();
        QCOMPARE(QProcess::execute(TRANSLATIONS "/update.sh", {catalogue}), 0);
        QString text = readFile(catalogue.toStdString()).c_str();
        const auto bracket = [&](const char* element, const char* filled) {
            text.replace(QRegularExpression(
                             QString("(<source>([^<]*)</source>(?:(?!</message>).)*?)") + element,
                             QRegularExpression::DotMatchesEverythingOption),
                         filled);
        };
        bracket("<translation type=\"unfinished\"></translation>",
                R"(\1<translation>[\2]</translation>)");
        for (int form = 0; form < 2; ++form) {
            bracket("<numerusform></numerusform>", R"(\1<numerusform>[\2]</numerusform>)");
        }
        folder.write("core-shield_de.ts", text.toStdString());
        QCOMPARE(QProcess::execute(LRELEASE, {"-silent", catalogue}), 0);
        QTranslator translator;
        QVERIFY(translator.load(catalogue.chopped(2) + "qm") &&
                QCoreApplication::installTranslator(&translator));

        App app;
        EVENTUALLY(!app.banner("notice").isEmpty());
        QStringList english;
        tour(app, [&](QWidget& window) {
            for (const QWidget* widget : shownIn(window)) {
                for (const char* property :
                     {"text", "toolTip", "accessibleName", "placeholderText", "plainText"}) {
                    const QString shown = widget->property(property).toString();
                    // Qt has its own catalogue.
                    const bool foreign = widget->objectName() == "boot-line" ||
                                         widget->parentWidget()->inherits("QDialogButtonBox") ||
                                         shown.startsWith("Ctrl+");
                    if (!foreign && !shown.contains(u'[') &&
                        shown.contains(QRegularExpression("[A-Za-z]{3}"))) {
                        english << shown;
                    }
                }
            }
        });
        english.removeDuplicates();
        QVERIFY2(english.isEmpty(), qPrintable(english.join(" | ")));
    }

    void layoutIsRemembered() {
        const FakeRoot folder;
        const QString file = (folder.path() / "new/window.ini").c_str();
        QList<int> sizes;
        {
            App app({}, "/", file);
            app.click("go-core");
            app.click("log-scale");
            app.find<QSplitter>("core-split")->setSizes({1, 1});
            sizes = app.find<QSplitter>("core-split")->sizes();
            app.table("programs").view->sortByColumn(0, Qt::AscendingOrder);
            app.window.close();
        }
        const App app({}, "/", file);
        QVERIFY(app.find<QPushButton>("log-scale")->isVisible() &&
                app.find<QPushButton>("log-scale")->isChecked());
        QVERIFY(app.find<QSplitter>("core-split")->sizes()[0] <
                1.1 * app.find<QSplitter>("core-split")->sizes()[1]);
        QCOMPARE(app.table("programs").view->model()->headerData(0, Qt::Horizontal), "Program ▴");
    }

    /// This text is a released format. Add to the test; never edit it.
    void settingsVersion1OpenWhole() {
        const FakeRoot folder;
        folder.write(
            "window.ini",
            "[General]\nnotifications=false\npage=lab\ntheme=dark\ntray=true\nversion=1\n\n"
            "[layout]\ngrouped=false\nintruders=-7\nlog-scale=true\nonly-mine=false\nstep-length="
            "30\nzoom=900\n");
        const App app({}, "/", (folder.path() / "window.ini").c_str());
        QVERIFY(app.find("lab-page")->isVisible() && theme::isDark(app.window.palette()));
        QVERIFY(app.window.findChild<QAction*>("tray")->isChecked() &&
                !app.window.findChild<QAction*>("notifications")->isChecked());
        QCOMPARE(app.table("intruders").view->model()->headerData(6, Qt::Horizontal), "Count ▾");
        QVERIFY(!app.find<QAbstractButton>("grouped")->isChecked() &&
                !app.find<QAbstractButton>("only-mine")->isChecked());
        QCOMPARE(app.find<QComboBox>("zoom")->currentText(), "15 min");
        QCOMPARE(app.find<QComboBox>("step-length")->currentText(), "30 s a step");
    }

    void newerOrDamagedSettingsDoNoHarm() {
        const FakeRoot folder;
        const Path file = folder.path() / "window.ini";
        for (const char* text :
             {"[General]\nversion=2\npage=lab\n", "page=\xff\ngeometry=7\n[layout]\nzoom=-"
                                                  "1\nintruders=-2147483648\ncore-split=x\n[["}) {
            folder.write("window.ini", text);
            App app({}, "/", file.c_str());
            QVERIFY(app.find("overview-page")->isVisible() &&
                    app.find<QComboBox>("zoom")->currentText() == "30 s");
            app.window.close();
            QVERIFY(text[0] != '[' || readFile(file) == text);
        }
    }
};

QTEST_MAIN(DesktopTest)
#include "tst_desktop.moc"
