// The real window, which can be given the hour of history that it would take an hour to gather.
#include "base/clock.h"
#include "base/fields.h"
#include "gui/app/main_window.h"
#include "gui/style/appearance.h"
#include "gui/style/translations.h"
#include "gui/widgets/plot_view.h"
#include "gui/widgets/settings.h"
#include "tests/benchmarks/rig/rig.h"
#include "tests/support/made_up_recording.h"

#include <QApplication>
#include <QComboBox>
#include <QSocketNotifier>
#include <iostream>

namespace coreshield::rig {
namespace {

/// Call it before the first real sample. No sample can be older than the boot.
void fillAnHour(Session& session) {
    const std::uint64_t samples =
        std::min<std::uint64_t>(36'000, monotonicNs() / MadeUpRecording::periodNs);
    MadeUpRecording made;
    const std::uint64_t fromNs = monotonicNs() - (samples * MadeUpRecording::periodNs);
    for (std::uint64_t index = 0; index < samples; ++index) {
        Q_EMIT session.link().sampled(
            {.monotonicNs = fromNs + (index * MadeUpRecording::periodNs),
             .cpus = {made.cpuSample(session.selection().list()[0], index)}});
    }
}

void awaitChart(MainWindow& window) {
    const auto hasLine = [](const PlotView* view) {
        return view->isVisible() && view->plot().lines.value(0).points.size() > 1;
    };
    while (std::ranges::none_of(window.findChildren<PlotView*>(), hasLine)) {
        QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
    }
    window.repaint();
}

void show(MainWindow& window, const std::string& page, int seconds) {
    window.showPage(enumNamed<PageId>(page).value_or(PageId::Core));
    window.show();
    for (QComboBox* zoom : window.findChildren<QComboBox*>("zoom")) {
        zoom->setCurrentIndex(zoom->findData(seconds));
    }
}

} // namespace

int window(const Arguments& arguments) {
    int count = 0;
    const QApplication application(count, nullptr);
    QGuiApplication::setQuitOnLastWindowClosed(false);
    installTranslations();
    Appearance appearance;
    Settings settings;
    Session session({static_cast<Cpu>(std::stoul(arguments.at(0)))},
                    static_cast<Pid>(std::stoul(arguments.at(1))));
    if (session.workload() != 0) {
        fillAnHour(session);
    }
    MainWindow window(session, appearance, settings);
    show(window, "core", 30);

    QSocketNotifier questions(0, QSocketNotifier::Read);
    QObject::connect(&questions, &QSocketNotifier::activated, &window, [&] {
        std::string word;
        if (int seconds = 0; !(std::cin >> word >> seconds)) {
            QCoreApplication::exit();
        } else if (word == "chart") {
            awaitChart(window);
        } else if (word == "hide") {
            window.hide();
        } else {
            show(window, word, seconds);
        }
        std::cout << (session.whyNoEbpf() ? "false\n" : "true\n") << std::flush;
    });
    return QApplication::exec();
}

} // namespace coreshield::rig
