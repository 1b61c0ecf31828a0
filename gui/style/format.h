// Values as the window words them.
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "model/sample.h"

#include <QStringList>
#include <span>

namespace coreshield {

inline QString qt(const std::string& text) {
    return QString::fromStdString(text);
}

QStringList qtList(std::span<const std::string> texts);
Error errorOf(ErrorKind kind, const QString& text);

/// Stands where there is no figure.
inline QString noFigure() {
    return QStringLiteral("–");
}

QString cpusText(const CpuSet& cpus);
QString countText(std::uint64_t count);
QString durationText(std::uint64_t ns);
QString shareText(double share);
/// For a narrow column: "999,999", and then "1.2M".
QString tableCountText(std::uint64_t count);
/// "1,250/s"
QString rateText(double perSecond);
/// "950", "1.2k", "34k", "1.5M"
QString shortCountText(double count);
/// "30 s", "5 min", "1 h"
QString lengthText(double seconds);
/// The local time of day.
QString clockText(std::uint64_t unixMs, bool withTenths = false);
/// "eth0-rx", "Local timer" or "NET_RX"; never empty.
QString interruptText(const InterruptUsage& source);
/// Never empty.
QString taskText(const TaskUsage& task);
/// Never empty.
QString exitText(const ExitStats& stats);
/// "a, b, c and 4 more"
QString listText(QStringList names, int most);
/// Qt renders a tooltip as markup if it looks like markup, and strangers choose process names.
QString plainToolTip(const QString& text);

} // namespace coreshield
