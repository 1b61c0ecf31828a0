#pragma once

#include "gui/session.h"

#include <QWidget>

namespace coreshield {

/// A page is brought up to date only while it shows.
class Page : public QWidget {
protected:
    explicit Page(Session& session) : session_(session) {
        connect(&session, &Session::ticked, this, &Page::refreshIfShown);
        connect(&session, &Session::stateChanged, this, &Page::refreshIfShown);
    }

    virtual void refresh() = 0;

    void refreshIfShown() {
        if (isVisible()) {
            refresh();
        }
    }

    void showEvent(QShowEvent* /*event*/) override { refresh(); }

    Session& session() const { return session_; }

private:
    Session& session_;
};

} // namespace coreshield
