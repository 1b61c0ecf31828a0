#pragma once

#include <QMenu>
#include <QSystemTrayIcon>

namespace coreshield {

class Actions;
class Session;

/// The state at a glance, and Protect or Release, while the window is closed.
class Tray : public QSystemTrayIcon {
    Q_OBJECT

public:
    Tray(Session& session, Actions& actions, QWidget& window);

Q_SIGNALS:
    void quitWanted();

private:
    QMenu menu_;
};

} // namespace coreshield
