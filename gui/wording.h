// Values as the window words them.
#pragma once

#include "common/cpu_set.h"
#include "common/text.h"

#include <QCoreApplication>
#include <QLocale>
#include <QTextDocument>

namespace coreshield {

inline QString qt(const std::string& text) {
    return QString::fromStdString(text);
}

inline QString cpusText(const CpuSet& cpus) {
    return (cpus.size() == 1 ? QCoreApplication::translate("wording", "CPU %1")
                             : QCoreApplication::translate("wording", "CPUs %1"))
        .arg(qt(cpus.toString()));
}

inline QString countText(std::uint64_t count) {
    QLocale locale;
    locale.setNumberOptions({}); // The C locale would leave out the thousands separator.
    return locale.toString(static_cast<qulonglong>(count));
}

/// Qt renders a tooltip as markup if it looks like markup, and strangers choose process names.
inline QString plainToolTip(const QString& text) {
    return Qt::convertFromPlainText(text, Qt::WhiteSpaceNormal);
}

} // namespace coreshield
