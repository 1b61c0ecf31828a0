#include "base/fields.h"
#include "base/translation.h"
#include "client/stop_request.h"
#include "gui/app/main_window.h"
#include "gui/app/replay_window.h"
#include "gui/style/appearance.h"
#include "gui/style/format.h"
#include "gui/style/translations.h"
#include "gui/widgets/settings.h"
#include "recording/output_file.h"

#include <QApplication>
#include <QBuffer>
#include <QCommandLineParser>
#include <QScreen>
#include <QSocketNotifier>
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
        throw errorOf(ErrorKind::InvalidArgument,
                      Main::tr("--%1 takes one of %2, not \"%3\".")
                          .arg(option, names.join(u", "), qt(printable(text, 40))));
    }
    return *value;
}

template <class Number>
Number positive(const QCommandLineParser& parser, const QString& option, Number most) {
    const auto text = parser.value(option).toStdString();
    const auto value = toNumber<Number>(trimmed(text));
    if (!value || !(*value > 0 && *value <= most)) {
        throw errorOf(ErrorKind::InvalidArgument,
                      Main::tr("--%1 takes a number above 0 and up to %2, not \"%3\".")
                          .arg(option, QString::number(most), qt(printable(text, 40))));
    }
    return *value;
}

constexpr OutputFormat pictureFormat{
    CORE_SHIELD_TEXT("files", "a PNG picture"),
    [](std::string_view start) { return start.starts_with("\x89PNG"); },
    OutputFormat::Earlier::Kept};

void tell(std::string_view text) {
    std::cerr << "core-shield: " << text << '\n';
}

void saveScreenshot(QWidget& window, const Path& name, const Access& access) {
    QBuffer picture;
    window.grab().save(&picture, "PNG");
    OutputFile file(name, pictureFormat, access);
    file.write(picture.data().toStdString());
    file.commit();
    if (!file.fateOfEarlier().empty()) {
        tell(file.fateOfEarlier());
    }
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

/// `access` is for a screenshot.
void show(PagedWindow& window, const QCommandLineParser& parser, double usualSeconds,
          const Access& access) {
    const double seconds =
        parser.isSet("duration") ? positive<double>(parser, "duration", 3600) : usualSeconds;
    if (parser.isSet("page")) {
        const auto page = named<PageId>(parser, "page");
        if (!window.has(page)) {
            throw errorOf(ErrorKind::InvalidArgument,
                          Main::tr("A recording has the pages core, interruptions and intruders."));
        }
        window.showPage(page);
    }
    const auto quit = [] { QCoreApplication::exit(); };
    const StopRequest stop;
    const QSocketNotifier stopped(stop.fd(), QSocketNotifier::Read);
    QObject::connect(&stopped, &QSocketNotifier::activated, &window, quit);
    QObject::connect(&window, &PagedWindow::quitWanted, &window, quit);
    bool isDue = false;
    const Path screenshot = parser.value("screenshot").toStdString();
    if (parser.isSet("screenshot")) {
        OutputFile::check(screenshot, pictureFormat);
        QTimer::singleShot(static_cast<int>(seconds * 1000), Qt::PreciseTimer, &window, [&] {
            isDue = true;
            quit();
        });
    } else {
        window.resize(window.size().boundedTo(window.screen()->availableSize()));
    }
    window.show();
    QApplication::exec();
    if (parser.isSet("screenshot")) {
        if (!isDue) {
            throw errorOf(
                ErrorKind::Failed,
                Main::tr("It was stopped before the picture was due, so none was saved."));
        }
        saveScreenshot(window, screenshot, access);
    }
    window.finish();
}

void watch(const QCommandLineParser& parser, Appearance& appearance, Settings& settings) {
    Session session(parser.isSet("cpus") ? parseCpusToProtect(parser.value("cpus").toStdString())
                                         : CpuSet{},
                    parser.isSet("workload") ? positive<Pid>(parser, "workload", 1U << 22) : 0);
    MainWindow window(session, appearance, settings);
    if (parser.isSet("screenshot") || parser.isSet("workload")) {
        window.showPage(PageId::Core);
    }
    QGuiApplication::setQuitOnLastWindowClosed(false); // It may have gone to the tray.
    show(window, parser, 10, {});
}

/// Empty if the user cancels.
std::optional<Replay::Overview> awaitOverview(const Path& file) {
    std::optional<Replay::Overview> overview;
    std::optional<Error> failure;
    QEventLoop waiting;
    BackgroundJob job(nullptr);
    QObject::connect(&job, &BackgroundJob::cancelled, &waiting, &QEventLoop::quit);
    QObject::connect(&job, &BackgroundJob::failed, &waiting, [&](const Error& error) {
        failure = error;
        waiting.quit();
    });
    ReplayWindow::open(job, file, [&](Replay::Overview read) {
        overview.emplace(std::move(read));
        waiting.quit();
    });
    waiting.exec();
    if (failure) {
        throw Error(*failure);
    }
    return overview;
}

void replay(const QCommandLineParser& parser, Appearance& appearance, Settings& settings) {
    if (parser.isSet("cpus") || parser.isSet("workload")) {
        throw errorOf(
            ErrorKind::InvalidArgument,
            Main::tr(
                "A recording has its own CPUs and workload. Leave out --cpus and --workload."));
    }
    if (auto overview = awaitOverview(parser.positionalArguments()[0].toStdString())) {
        ReplayWindow window(std::move(*overview), &appearance, &settings);
        show(window, parser, 0.5, window.recording().access());
    }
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
            throw errorOf(
                ErrorKind::Failed,
                Main::tr("There is no display. In a terminal, use core-shieldctl monitor."));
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
        throw errorOf(ErrorKind::InvalidArgument, Main::tr("%1 See --help.").arg(problem));
    }
    if (parser.isSet("help") || parser.isSet("version")) { // Qt would not notice a failure.
        if (!(std::cout << (parser.isSet("help") ? parser.helpText().toStdString()
                                                 : "core-shield " CORE_SHIELD_VERSION "\n")
                        << std::flush)) {
            throw Error::system("Cannot write the output");
        }
        return 0;
    }
    parser.process(application);

    Appearance appearance;
    if (parser.isSet("theme")) {
        appearance.setScheme(named<Appearance::Scheme>(parser, "theme"));
    }
    Settings settings(parser.isSet("screenshot") ? QString() : Settings::usualFile());
    (parser.positionalArguments().isEmpty() ? watch : replay)(parser, appearance, settings);
    return settings.isSaved() ? 0 : 1;
}

} // namespace

int main(int argc, char** argv) {
    for (const int signal : {SIGXFSZ, SIGPIPE}) { // A write then fails with a plain error.
        (void)std::signal(signal, [](int) {});
    }
    try {
        return run(argc, argv);
    } catch (const std::exception& exception) {
        tell(exception.what());
        return Error::from(exception).kind() == ErrorKind::InvalidArgument ? exitBadUsage : 1;
    }
}
