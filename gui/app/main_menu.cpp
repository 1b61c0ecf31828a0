#include "gui/app/main_menu.h"

#include "base/fields.h"
#include "gui/app/notifier.h"
#include "gui/app/tray.h"
#include "gui/style/appearance.h"
#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/widgets/card.h"
#include "gui/widgets/settings.h"
#include "gui/widgets/text_pane.h"

#include <QActionGroup>
#include <QDialog>
#include <QDialogButtonBox>

namespace coreshield {

MainMenu::MainMenu(QWidget* window) : QMenu(window) {
    setObjectName("menu");
    setToolTipsVisible(true);
}

void MainMenu::addAppearance(Appearance& appearance, Settings& settings) {
    using Scheme = Appearance::Scheme;
    if (appearance.scheme() == Scheme::System) { // Otherwise the command line has spoken.
        appearance.setScheme(enumNamed<Scheme>(settings.value("theme").toString().toStdString())
                                 .value_or(Scheme::System));
    }
    auto* group = new QActionGroup(this);
    for (const auto& [scheme, text] :
         {std::pair(Scheme::System, tr("&Follow the desktop's theme")),
          std::pair(Scheme::Light, tr("&Light")), std::pair(Scheme::Dark, tr("&Dark"))}) {
        const QString name = qt(std::string(nameOf(scheme)));
        QAction* action = addAction(text, this, [&appearance, &settings, name, chosen = scheme] {
            appearance.setScheme(chosen);
            settings.set({{"theme", name}});
        });
        action->setObjectName(name);
        action->setCheckable(true);
        action->setChecked(appearance.scheme() == scheme);
        group->addAction(action);
    }
    addSeparator();
}

void MainMenu::addFullScreen() {
    QWidget* window = parentWidget();
    window->addAction(addAction(tr("Full &screen"), Qt::Key_F11, this, [window] {
        window->setWindowState(window->windowState() ^ Qt::WindowFullScreen);
    }));
}

void MainMenu::addSwitches(Notifier& notifier, Tray& tray, Settings& settings) {
    const auto add = [&](const char* key, const QString& text, bool usual,
                         const std::function<void(bool)>& apply) {
        QAction* action = addAction(text, this, [&settings, key, apply](bool on) {
            apply(on);
            settings.set({{key, on}});
        });
        action->setObjectName(QLatin1String(key));
        action->setCheckable(true);
        action->setChecked(settings.value(key, usual).toBool());
        apply(action->isChecked());
        return action;
    };
    add("notifications", tr("&Notify of intruders and lost protection"), true,
        [&notifier](bool on) { notifier.setEnabled(on); });
    QAction* icon = add("tray", {}, false, [&tray](bool on) { tray.setVisible(on); });
    const auto offerTray = [icon] { // A panel can start after the window.
        const bool available = QSystemTrayIcon::isSystemTrayAvailable();
        icon->setText(available ? tr("Close to the &tray")
                                : tr("Close to the tray (this desktop has none)"));
        icon->setEnabled(available || icon->isChecked());
    };
    connect(this, &QMenu::aboutToShow, this, offerTray);
    offerTray();
}

void MainMenu::addHelp() {
    addSeparator();
    parentWidget()->addAction(addAction(tr("&Help"), Qt::Key_F1, this, &MainMenu::showHelp));
    parentWidget()->addAction(
        addAction(tr("&Quit"), Qt::CTRL | Qt::Key_Q, this, &MainMenu::quitWanted));
}

void MainMenu::showHelp() {
    QList<TextPane::Paragraph> text;
    const auto add = [&](const QString& term, const QString& meaning) {
        text << TextPane::Paragraph{theme::Text::Heading, term}
             << TextPane::Paragraph{theme::Text::Body, meaning, true};
    };
    add(tr("Workload"),
        tr("The program that you care about: the one that you picked, or put on the core."));
    add(tr("Stolen time and ownership"),
        tr("Stolen time went to others while the workload could run. Ownership is the share that "
           "it kept. A sleeping workload loses nothing."));
    add(tr("Interruption"),
        tr("One unbroken period in which the workload could run, and did not. Half of them last "
           "no longer than p50, and 99 of 100 no longer than p99."));
    add(tr("Hard and soft IRQs"), tr("A hard IRQ is a device, a timer or another CPU breaking in. "
                                     "A soft IRQ is the work that the kernel does just after."));
    add(tr("Context switch"), tr("The CPU changes from one thread to another."));
    add(tr("Protection"),
        tr("The kernel reserves the core, and refuses programs that ask for it: the intruders. It "
           "lasts until you release it, also with the window closed."));
    add(tr("Outcomes"),
        tr("Refused: it asked for protected CPUs only, and was told no. Trimmed: it got the rest "
           "of those that it asked for. Evicted: it was there, and was moved off. Redirected: it "
           "was given other CPUs without being told."));
    add(tr("Keys"),
        tr("Ctrl+1 to Ctrl+8 go to the pages, Ctrl+L to the CPUs, and Ctrl+F to a search. Ctrl+R "
           "records, and Ctrl+O opens a recording. Alt goes "
           "with an underlined letter. On the map, arrows move and Space selects. On the charts, "
           "arrows read values, Enter explains a spike, Shift with arrows picks a range, + and − "
           "zoom, and Space pauses. "
           "In a table, the Menu key sorts, copies and exports."));

    auto* pane = new TextPane("help", tr("Help"));
    pane->setParagraphs(text);
    auto* card = new Card(tr("Core Shield %1").arg(CORE_SHIELD_VERSION), {pane});
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    auto* dialog = new QDialog(parentWidget());
    dialog->setLayout(theme::column({card, buttons}));
    connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    dialog->setWindowTitle(tr("Help"));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->resize(fontMetrics().averageCharWidth() * 96, fontMetrics().height() * 38);
    dialog->open();
}

} // namespace coreshield
