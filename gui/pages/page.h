#pragma once

#include "gui/session/session.h"

#include <QWidget>

namespace coreshield {

/// A page is brought up to date only while it shows.
class Page : public QWidget {
protected:
    explicit Page(Observation& seen) : seen_(seen) {
        connect(&seen, &Observation::ticked, this, &Page::refreshIfShown);
        connect(&seen, &Observation::stateChanged, this, &Page::refreshIfShown);
        connect(&seen, &Observation::refined, this, [this] { shownSpan_.reset(); });
        connect(&seen, &Observation::selectionChanged, this, [this] { shownSpan_.reset(); });
    }

    virtual void refresh() = 0;

    void refreshIfShown() {
        if (isVisible() && !window()->isMinimized()) {
            refresh();
        }
    }

    void showEvent(QShowEvent* /*event*/) override { refresh(); }

    Observation& seen() const { return seen_; }
    bool isLive() const { return seen_.isLive(); }
    /// Only if it is live.
    Session& session() const { return dynamic_cast<Session&>(seen_); }

    /// For a page that sums up a range: the one that shows, so that an hour is not summed twice.
    std::optional<Span> shownSpan_;

private:
    Observation& seen_;
};

} // namespace coreshield
