#pragma once

#include "model/protect_options.h"
#include "tools/doctor/finding.h"

#include <QCoreApplication>

namespace coreshield {

/// What the window offers for one of the doctor's findings.
struct Treatment {
    Q_DECLARE_TR_FUNCTIONS(Treatment)

public:
    enum class Kind { None, Copy, Protect, Release, SelectAnother, ReadAudit };

    static Treatment of(const doctor::Finding& finding, bool isProtected);

    Kind kind = Kind::None;
    QString button;
    QString fix;            // In the window's words, if it can do that itself.
    QString copied;         // The command in the fix, or else all of it.
    ProtectOptions options; // To protect with.
};

} // namespace coreshield
