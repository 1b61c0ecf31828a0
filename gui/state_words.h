#pragma once

#include "gui/session.h"

namespace coreshield {

/// The protection of the selected CPUs, in words, and the one action that changes it.
struct StateWords {
    Q_DECLARE_TR_FUNCTIONS(StateWords)

public:
    explicit StateWords(const Session& session);

    State level = State::Unprotected;
    QString state;
    QString explanation;
    QString action;
    bool canAct = false;

private:
    static QString explainOpen(const Session& session);
    static QString explainHeld(const Session& session);
};

} // namespace coreshield
