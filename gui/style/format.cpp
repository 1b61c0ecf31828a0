#include "gui/style/format.h"

#include <QCoreApplication>
#include <QDateTime>
#include <QLocale>
#include <QTextDocument>
#include <cmath>

namespace coreshield {
namespace {

struct Format {
    Q_DECLARE_TR_FUNCTIONS(Format)
};

} // namespace

QStringList qtList(std::span<const std::string> texts) {
    QStringList list;
    std::ranges::transform(texts, std::back_inserter(list), qt);
    return list;
}

Error errorOf(ErrorKind kind, const QString& text) {
    return {kind, text.toStdString()};
}

QString cpusText(const CpuSet& cpus) {
    return qt(cpus.label());
}

QString countText(std::uint64_t count) {
    return qt(formatCount(count));
}

QString durationText(std::uint64_t ns) {
    return qt(formatDuration(ns));
}

QString shareText(double share) {
    return qt(formatShare(share));
}

QString tableCountText(std::uint64_t count) {
    return count < 1'000'000 ? countText(count) : shortCountText(static_cast<double>(count));
}

QString rateText(double perSecond) {
    return Format::tr("%1/s").arg(qt(formatRate(perSecond)));
}

QString shortCountText(double count) {
    const auto digits = [](double value) {
        return QLocale().toString(value < 10 ? std::round(value * 10) / 10 : std::round(value));
    };
    if (count < 999.5) {
        return QString::number(std::lround(count));
    }
    return count < 999'500 ? Format::tr("%1k", "thousands").arg(digits(count / 1e3))
                           : Format::tr("%1M", "millions").arg(digits(count / 1e6));
}

QString lengthText(double seconds) {
    const auto whole = std::lround(seconds);
    if (whole < 60) {
        return Format::tr("%1 s").arg(
            QLocale().toString(seconds < 2 ? std::round(seconds * 10) / 10 : std::round(seconds)));
    }
    if (whole % 3600 == 0) {
        return Format::tr("%1 h").arg(whole / 3600);
    }
    return whole % 60 == 0 ? Format::tr("%1 min").arg(whole / 60)
                           : Format::tr("%1 min %2 s").arg(whole / 60).arg(whole % 60);
}

QString clockText(std::uint64_t unixMs, bool withTenths) {
    const QString time =
        QDateTime::fromMSecsSinceEpoch(static_cast<qint64>(unixMs)).toString(u"HH:mm:ss");
    return withTenths ? time + QLocale().decimalPoint() + QString::number(unixMs % 1000 / 100)
                      : time;
}

QString interruptText(const InterruptUsage& source) {
    if (source.name.empty()) {
        return Format::tr("(other sources)");
    }
    QString description = qt(source.description).remove(QStringLiteral(" interrupts"));
    if (!description.isEmpty()) {
        return description;
    }
    return isDecimal(source.name) ? Format::tr("IRQ %1").arg(qt(source.name)) : qt(source.name);
}

QString exitText(const ExitStats& stats) {
    return stats.name.empty() ? Format::tr("(the rest)") : qt(stats.name);
}

QString taskText(const TaskUsage& task) {
    if (task.tid == 0) {
        return Format::tr("(other tasks)");
    }
    return task.name.empty() ? Format::tr("(no name)") : qt(task.name);
}

QString listText(QStringList names, int most) {
    names.removeDuplicates();
    if (const auto more = static_cast<int>(names.size()) - most; more > 1) {
        names = names.first(most) << Format::tr("%1 more").arg(more);
    }
    const QString last = names.isEmpty() ? QString() : names.takeLast();
    return names.isEmpty() ? last : Format::tr("%1 and %2").arg(names.join(u", "), last);
}

QString plainToolTip(const QString& text) {
    return text.isEmpty() ? text : Qt::convertFromPlainText(text, Qt::WhiteSpaceNormal);
}

} // namespace coreshield
