#pragma once

#include "gui/session/session.h"

namespace coreshield {

/// The protection of the selected CPUs, in words, and the one action that changes it.
struct StateText {
    Q_DECLARE_TR_FUNCTIONS(StateText)

public:
    explicit StateText(const Session& session);

    State level = State::Unprotected;
    QString state;
    /// For a second button, if the protection could also grow, shrink or be made to last.
    QString otherAction;
    bool otherShrinks = false;
    QString explanation;
    QString action;
    bool canAct = false;

private:
    static QString explainOpen(const Session& session);
    static QString explainHeld(const Session& session);
};

} // namespace coreshield
