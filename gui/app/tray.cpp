#include "gui/app/tray.h"

#include "gui/session/actions.h"
#include "gui/session/state_text.h"
#include "gui/style/format.h"
#include "gui/style/icons.h"

namespace coreshield {

Tray::Tray(Session& session, Actions& actions, QWidget& window) : QSystemTrayIcon(&window) {
    const auto reveal = [&window] {
        window.setWindowState(window.windowState() & ~Qt::WindowMinimized);
        window.show();
        window.raise();
        window.activateWindow();
    };
    menu_.addAction(tr("&Show Core Shield"), this, reveal);
    QAction* toggle = menu_.addAction(QString(), &actions, &Actions::toggle);
    menu_.addSeparator();
    menu_.addAction(tr("&Quit"), this, &Tray::quitWanted);
    setContextMenu(&menu_);
    connect(this, &QSystemTrayIcon::activated, this, [reveal](ActivationReason reason) {
        if (reason == Trigger) {
            reveal();
        }
    });
    connect(&actions, &Actions::failed, this, reveal);

    const auto showState = [this, &session, toggle] {
        const StateText text(session);
        const QString tip = tr("%1: %2").arg(cpusText(session.selection()), text.state);
        if (tip != toolTip()) {
            setToolTip(tip);
            const QIcon icon = applicationIcon();
            setIcon(text.level == State::Protected ? icon
                                                   : QIcon(icon.pixmap(64, QIcon::Disabled)));
        }
        toggle->setText(text.action);
        toggle->setEnabled(text.canAct);
    };
    connect(&session, &Session::stateChanged, this, showState);
    showState();
}

} // namespace coreshield
