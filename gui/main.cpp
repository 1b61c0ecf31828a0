#include "common/partition.h"
#include "gui/main_window.h"
#include "gui/wording.h"

#include <QApplication>
#include <QCommandLineParser>
#include <QTimer>
#include <iostream>

using namespace coreshield;

namespace {

constexpr int exitBadUsage = 2;

QString tr(const char* text) {
    return QCoreApplication::translate("main", text);
}

/// What is protected, else what was isolated at boot, else the CPU furthest from the boot CPU.
CpuSet likelyCpus(const Machine& machine) {
    for (const CpuSet& cpus : {cpusOf(findPartitions()), machine.isolated}) {
        if (cpus.intersects(machine.online)) {
            return cpus & machine.online;
        }
    }
    return {machine.online.list().back()};
}

template <class Number>
Number positive(const QCommandLineParser& parser, const QString& option, Number most) {
    const auto text = parser.value(option).toStdString();
    const auto value = toNumber<Number>(trimmed(text));
    if (!value || !(*value > 0 && *value <= most)) {
        throw Error(ErrorKind::InvalidArgument,
                    tr("--%1 takes a number above 0 and up to %2, not \"%3\".")
                        .arg(option, QString::number(most), qt(printable(text, 40)))
                        .toStdString());
    }
    return *value;
}

void saveScreenshotLater(MainWindow& window, const QString& file, double seconds) {
    QTimer::singleShot(
        static_cast<int>(seconds * 1000), Qt::PreciseTimer, &window, [&window, file] {
            const bool saved = window.grab().save(file, "PNG");
            if (!saved) {
                std::cerr << "core-shield: "
                          << tr("Cannot write %1. Check its folder.").arg(file).toStdString()
                          << '\n';
            }
            QCoreApplication::exit(saved ? 0 : 1);
        });
}

int run(int argc, char** argv) {
    QCoreApplication::setApplicationName("core-shield");
    QCoreApplication::setApplicationVersion(CORE_SHIELD_VERSION);
    QCommandLineParser parser;
    parser.setApplicationDescription(tr("See what disturbs a CPU core, and keep it off."));
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addOptions(
        {{"cpus", tr("Start with these CPUs selected, such as 3 or 2-3,6."), "LIST"},
         {"workload", tr("Measure this process's ownership and stolen time."), "PID"},
         {"screenshot", tr("Save a PNG picture of the window, and exit. Needs no display."),
          "FILE"},
         {"duration", tr("Seconds to watch before the picture (default: 10)."), "S", "10"}});

    // QApplication aborts without a display, so the arguments get a first look before it exists.
    const bool understood = parser.parse(QStringList(argv, argv + argc));
    const bool needsDisplay =
        understood &&
        std::ranges::none_of(std::array{"screenshot", "help", "help-all", "version"},
                             [&](const char* option) { return parser.isSet(option); });
    const bool hasDisplay =
        !qEnvironmentVariableIsEmpty("DISPLAY") || !qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY");
    if (!hasDisplay && qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) {
        if (needsDisplay) {
            throw Error(ErrorKind::Failed,
                        tr("There is no display. In a terminal, use core-shieldctl monitor.")
                            .toStdString());
        }
        qputenv("QT_QPA_PLATFORM", "offscreen");
    }
    const QApplication application(argc, argv);
    QGuiApplication::setDesktopFileName("org.coreshield.CoreShield");
    QGuiApplication::setWindowIcon(QIcon::fromTheme("org.coreshield.CoreShield"));
    if (!parser.parse(QCoreApplication::arguments()) || !parser.positionalArguments().isEmpty()) {
        const QString problem = parser.errorText().isEmpty()
                                    ? tr("Unexpected '%1'.").arg(parser.positionalArguments()[0])
                                    : parser.errorText();
        throw Error(ErrorKind::InvalidArgument, tr("%1 See --help.").arg(problem).toStdString());
    }
    parser.process(application);

    const Machine machine = Machine::read();
    const auto seconds = positive<double>(parser, "duration", 3600);
    MainWindow window(machine,
                      parser.isSet("cpus") ? machine.parseCpus(parser.value("cpus").toStdString())
                                           : likelyCpus(machine),
                      parser.isSet("workload") ? positive<Pid>(parser, "workload", 1U << 22) : 0);
    window.show();
    if (parser.isSet("screenshot")) {
        saveScreenshotLater(window, parser.value("screenshot"), seconds);
    }
    return QApplication::exec();
}

} // namespace

int main(int argc, char** argv) {
    try {
        return run(argc, argv);
    } catch (const std::exception& exception) {
        std::cerr << "core-shield: " << exception.what() << '\n';
        return Error::from(exception).kind() == ErrorKind::InvalidArgument ? exitBadUsage : 1;
    }
}
