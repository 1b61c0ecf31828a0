#include "gui/models/answer.h"

#include "gui/style/format.h"
#include "model/losses.h"
#include "recording/html.h"

#include <QDateTime>
#include <QSysInfo>
#include <ranges>

namespace coreshield {
namespace {

QString lostShareOf(const CpuSample& sample) {
    return shareText(1 - sample.ownership().value_or(1));
}

} // namespace

QString Answer::nameIn(const CpuSample& sample) {
    const std::string name = workloadNameIn(sample);
    return name.empty() ? tr("The workload") : qt(name);
}

QString Answer::culpritIn(const CpuSample& sample) {
    const Losses losses = Losses::of(sample);
    if (losses.causes.empty()) {
        return {};
    }
    const Losses::Loss& largest = losses.causes[0];
    const QString words =
        (2 * largest.ns > losses.stolenNs ? tr(", mostly to %1") : tr(", the largest part to %1"))
            .arg(qt(largest.name));
    return losses.isEstimate ? tr("%1 (an estimate, without a trace)").arg(words) : words;
}

QString Answer::on(const Totals::Sum& sum, const CpuSet& cpus, const QString& when) {
    if (const auto& kept = sum.deadlines; kept && !kept->misses.empty() && !kept->causes.empty()) {
        const std::string& thread = kept->longest(1)[0]->thread.name;
        return tr("%1 missed %2 of %3 deadlines %4. The main cause: %5.")
            .arg(thread.empty() ? nameIn(sum.total) : qt(thread), countText(kept->missed),
                 countText(kept->cycles), when, qt(kept->causes[0].part.label()));
    }
    return sum.total.ownership() == 1.0
               ? tr("%1 had %2 to itself %3.").arg(nameIn(sum.total), cpusText(cpus), when)
               : tr("%1 lost %2 of its time on %3 %4%5.")
                     .arg(nameIn(sum.total), lostShareOf(sum.total), cpusText(cpus), when,
                          culpritIn(sum.total));
}

QString Answer::beforeAndAfter(const CpuSample& before, const CpuSample& after,
                               const CpuSet& cpus) {
    return tr("Before, %1 lost %2 of its time%3. Protected on %4, it loses %5%6.")
        .arg(nameIn(after), lostShareOf(before), culpritIn(before), cpusText(cpus),
             lostShareOf(after), culpritIn(after));
}

std::string Answer::proof(const CpuSample& before, const CpuSample& after, const CpuSet& cpus) {
    constexpr std::size_t causesListed = 8;
    const auto rowOf = [&](const QString& label, const auto& figure) {
        return std::vector{label.toStdString(), figure(before).toStdString(),
                           figure(after).toStdString()};
    };
    std::string content =
        html::element("small",
                      tr("%1 · Linux %2 · Core Shield %3")
                          .arg(QDateTime::currentDateTime().toString(u"yyyy-MM-dd HH:mm t"),
                               QSysInfo::kernelVersion(), QStringLiteral(CORE_SHIELD_VERSION))
                          .toStdString()) +
        html::element("p", beforeAndAfter(before, after, cpus).toStdString()) +
        html::table(
            {{"", tr("Before").toStdString(), tr("Protected").toStdString()},
             rowOf(tr("Ownership"),
                   [](const CpuSample& each) { return shareText(each.ownership().value_or(0)); }),
             rowOf(tr("Ready to run for"),
                   [](const CpuSample& each) { return durationText(Losses::of(each).readyNs); }),
             rowOf(tr("Stolen of that"),
                   [](const CpuSample& each) { return durationText(Losses::of(each).stolenNs); })});
    for (const auto& [title, sample] : {std::pair(tr("Who took its time before"), &before),
                                        std::pair(tr("What remains"), &after)}) {
        const Losses losses = Losses::of(*sample);
        html::Rows rows{{tr("Cause").toStdString(),
                         (losses.isEstimate ? tr("Estimated share") : tr("Share")).toStdString()}};
        for (const Losses::Loss& loss : losses.causes | std::views::take(causesListed)) {
            rows.push_back({loss.name, formatShare(static_cast<double>(loss.ns) /
                                                   static_cast<double>(losses.readyNs))});
        }
        content += html::element("h2", title.toStdString()) + html::table(rows);
        if (losses.causes.size() > causesListed) {
            content += html::element("small", tr("Smaller causes that are not listed: %1.")
                                                  .arg(losses.causes.size() - causesListed)
                                                  .toStdString());
        }
    }
    return html::page(tr("Core Shield: %1, before and after").arg(nameIn(after)).toStdString(),
                      content);
}

} // namespace coreshield
