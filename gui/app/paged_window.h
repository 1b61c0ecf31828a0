#pragma once

#include "base/rows.h"
#include "gui/session/observation.h"
#include "gui/style/layout.h"

#include <QMainWindow>

class QStackedWidget;

namespace coreshield {

class Actions;
class Sidebar;

enum class PageId { Overview, Core, Interruptions, Intruders, Workloads, Lab, Doctor, Hypervisor };

/// These are also the words of --page, and the names of the symbols.
constexpr auto namesOf(PageId /*tag*/) {
    return std::array{"overview",  "core", "interruptions", "intruders",
                      "workloads", "lab",  "doctor",        "hypervisor"};
}

/// A sidebar, a header and pages: what the live window and a recording's have in common.
class PagedWindow : public QMainWindow {
    Q_OBJECT

public:
    bool has(PageId page) const { return contains(ids_, page); }
    /// One that it does not have is ignored.
    void showPage(PageId page);
    /// Saves what is unsaved, as the program ends. Throws if that fails.
    virtual void finish() {}

Q_SIGNALS:
    /// For the live window, also when it has closed, and not to the tray.
    void quitWanted();

protected:
    /// First. `top` stands above the pages.
    void arrange(QMenu* menu, theme::Cells top);
    void addPage(PageId id, QWidget* page, const QString& title);
    /// Core, Interruptions and Intruders. A recording has no `actions`.
    void addPagesOf(Observation& seen, Actions* actions);
    /// Last.
    void orderFocus();

    void resizeEvent(QResizeEvent* event) override;

    Sidebar& sidebar() const { return *sidebar_; }
    PageId currentPage() const;

private:
    Sidebar* sidebar_ = nullptr;
    QStackedWidget* pages_ = nullptr;
    std::vector<PageId> ids_;
};

} // namespace coreshield
