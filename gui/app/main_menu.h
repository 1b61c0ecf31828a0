#pragma once

#include <QMenu>

namespace coreshield {

class Appearance;
class Notifier;
class Settings;
class Tray;

/// The preferences, and help. Its shortcuts work while it is closed.
class MainMenu : public QMenu {
    Q_OBJECT

public:
    explicit MainMenu(QWidget* window);

    /// Each applies what `settings` holds, and keeps later choices there.
    void addAppearance(Appearance& appearance, Settings& settings);
    void addSwitches(Notifier& notifier, Tray& tray, Settings& settings);
    void addFullScreen();
    void addHelp();

Q_SIGNALS:
    void quitWanted();

private:
    void showHelp();
};

} // namespace coreshield
