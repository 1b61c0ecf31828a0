#pragma once

#include "gui/actions.h"
#include "gui/desktop/notifier.h"

#include <QMainWindow>

class QStackedWidget;

namespace coreshield {

class Appearance;
class Notices;
class Settings;
class Sidebar;
class Tray;

enum class PageId { Overview, Core, Intruders, Workloads, Lab };

/// These are also the words of --page, and the names of the symbols.
constexpr auto namesOf(PageId /*tag*/) {
    return std::array{"overview", "core", "intruders", "workloads", "lab"};
}

/// The sidebar, the header and the pages, and what joins them.
class MainWindow : public QMainWindow {
    Q_OBJECT

public:
    MainWindow(Session& session, Appearance& appearance, Settings& settings);
    ~MainWindow() override;

    void showPage(PageId page);

Q_SIGNALS:
    /// The window has closed, and not to the tray.
    void quitWanted();

protected:
    void closeEvent(QCloseEvent* event) override;

private:
    void addPages();
    void rememberLayout();

    Session& session_;
    Settings& settings_;
    Actions actions_;
    Notifier notifier_;
    Tray* tray_;
    Sidebar* sidebar_ = nullptr;
    Notices* notices_;
    QStackedWidget* pages_;
};

} // namespace coreshield
