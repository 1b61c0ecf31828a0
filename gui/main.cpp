#include "common/fields.h"
#include "gui/desktop/appearance.h"
#include "gui/desktop/settings.h"
#include "gui/desktop/translations.h"
#include "gui/main_window.h"
#include "gui/replay_window.h"
#include "gui/wording.h"

#include <QApplication>
#include <QCommandLineParser>
#include <QScreen>
#include <QTimer>
#include <csignal>
#include <iostream>

using namespace coreshield;

namespace {

constexpr int exitBadUsage = 2;

struct Main {
    Q_DECLARE_TR_FUNCTIONS(Main)
};

template <NamedEnum Enum>
Enum named(const QCommandLineParser& parser, const QString& option) {
    const std::string text = parser.value(option).toStdString();
    const auto value = enumNamed<Enum>(lowerCase(trimmed(text)));
    if (!value) {
        QStringList names;
        std::ranges::copy(namesOf(Enum{}), std::back_inserter(names));
        throw Error(ErrorKind::InvalidArgument,
                    Main::tr("--%1 takes one of %2, not \"%3\".")
                        .arg(option, names.join(u", "), qt(printable(text, 40)))
                        .toStdString());
    }
    return *value;
}

template <class Number>
Number positive(const QCommandLineParser& parser, const QString& option, Number most) {
    const auto text = parser.value(option).toStdString();
    const auto value = toNumber<Number>(trimmed(text));
    if (!value || !(*value > 0 && *value <= most)) {
        throw Error(ErrorKind::InvalidArgument,
                    Main::tr("--%1 takes a number above 0 and up to %2, not \"%3\".")
                        .arg(option, QString::number(most), qt(printable(text, 40)))
                        .toStdString());
    }
    return *value;
}

void saveScreenshotLater(QWidget& window, const QString& file, double seconds) {
    QTimer::singleShot(
        static_cast<int>(seconds * 1000), Qt::PreciseTimer, &window, [&window, file] {
            const bool saved = window.grab().save(file, "PNG");
            if (!saved) {
                std::cerr << "core-shield: "
                          << Main::tr("Cannot write %1. Check its folder.").arg(file).toStdString()
                          << '\n';
            }
            QCoreApplication::exit(saved ? 0 : 1);
        });
}

void describe(QCommandLineParser& parser) {
    parser.setApplicationDescription(Main::tr("See what disturbs a CPU core, and keep it off."));
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addPositionalArgument("RECORDING", Main::tr("Show this file instead of the machine."),
                                 "[RECORDING]");
    parser.addOptions(
        {{"cpus", Main::tr("Start with these CPUs selected, such as 3 or 2-3,6."), "LIST"},
         {"workload", Main::tr("Measure this process's ownership and stolen time."), "PID"},
         {"page",
          Main::tr("Open overview, core, interruptions, intruders, workloads, lab, doctor or "
                   "hypervisor."),
          "NAME"},
         {"theme", Main::tr("For this run: light, dark or system."), "NAME"},
         {"screenshot", Main::tr("Save a PNG picture of the window, and exit. Needs no display."),
          "FILE"},
         {"duration", Main::tr("Seconds to watch before the picture (default: 10)."), "S"}});
}

int show(PagedWindow& window, const QCommandLineParser& parser, double usualSeconds) {
    const double seconds =
        parser.isSet("duration") ? positive<double>(parser, "duration", 3600) : usualSeconds;
    if (parser.isSet("page")) {
        const auto page = named<PageId>(parser, "page");
        if (!window.has(page)) {
            throw Error(ErrorKind::InvalidArgument,
                        Main::tr("A recording has the pages core, interruptions and intruders.")
                            .toStdString());
        }
        window.showPage(page);
    }
    QObject::connect(&window, &PagedWindow::quitWanted, &window, [] { QCoreApplication::exit(); });
    if (parser.isSet("screenshot")) {
        saveScreenshotLater(window, parser.value("screenshot"), seconds);
    } else {
        window.resize(window.size().boundedTo(window.screen()->availableSize()));
    }
    window.show();
    return QApplication::exec();
}

int watch(const QCommandLineParser& parser, Appearance& appearance, Settings& settings) {
    Session session(parser.isSet("cpus")
                        ? Machine::read().parseCpus(parser.value("cpus").toStdString())
                        : CpuSet{},
                    parser.isSet("workload") ? positive<Pid>(parser, "workload", 1U << 22) : 0);
    MainWindow window(session, appearance, settings);
    if (parser.isSet("screenshot") || parser.isSet("workload")) {
        window.showPage(PageId::Core);
    }
    QGuiApplication::setQuitOnLastWindowClosed(false); // It may have gone to the tray.
    return show(window, parser, 10);
}

int replay(const QCommandLineParser& parser, Appearance& appearance, Settings& settings) {
    if (parser.isSet("cpus") || parser.isSet("workload")) {
        throw Error(
            ErrorKind::InvalidArgument,
            Main::tr("A recording has its own CPUs and workload. Leave out --cpus and --workload.")
                .toStdString());
    }
    ReplayWindow window(parser.positionalArguments()[0].toStdString(), &appearance, &settings);
    return show(window, parser, 0.5);
}

int run(int argc, char** argv) {
    QCoreApplication::setApplicationName("core-shield");
    QCoreApplication::setApplicationVersion(CORE_SHIELD_VERSION);
    QCommandLineParser early;
    describe(early);

    // QApplication aborts without a display, so the arguments get a first look before it exists.
    const bool needsDisplay =
        early.parse(QStringList(argv, argv + argc)) &&
        std::ranges::none_of(std::array{"screenshot", "help", "help-all", "version"},
                             [&](const char* option) { return early.isSet(option); });
    const bool hasDisplay =
        !qEnvironmentVariableIsEmpty("DISPLAY") || !qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY");
    if (!hasDisplay && qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) {
        if (needsDisplay) {
            throw Error(ErrorKind::Failed,
                        Main::tr("There is no display. In a terminal, use core-shieldctl monitor.")
                            .toStdString());
        }
        qputenv("QT_QPA_PLATFORM", "offscreen");
    }
    const QApplication application(argc, argv);
    QGuiApplication::setDesktopFileName("org.coreshield.CoreShield");
    installTranslations();
    QCommandLineParser parser;
    describe(parser); // Again, as only now is it translated.
    if (!parser.parse(QCoreApplication::arguments()) || parser.positionalArguments().size() > 1) {
        const QString problem =
            parser.errorText().isEmpty()
                ? Main::tr("Unexpected '%1'.").arg(parser.positionalArguments()[1])
                : parser.errorText();
        throw Error(ErrorKind::InvalidArgument,
                    Main::tr("%1 See --help.").arg(problem).toStdString());
    }
    parser.process(application);

    Appearance appearance;
    if (parser.isSet("theme")) {
        appearance.setScheme(named<Appearance::Scheme>(parser, "theme"));
    }
    Settings settings(parser.isSet("screenshot") ? QString() : Settings::usualFile());
    return parser.positionalArguments().isEmpty() ? watch(parser, appearance, settings)
                                                  : replay(parser, appearance, settings);
}

} // namespace

int main(int argc, char** argv) {
    (void)std::signal(SIGXFSZ, [](int) {}); // A limit on a file's size is then a plain error.
    try {
        return run(argc, argv);
    } catch (const std::exception& exception) {
        std::cerr << "core-shield: " << exception.what() << '\n';
        return Error::from(exception).kind() == ErrorKind::InvalidArgument ? exitBadUsage : 1;
    }
}
