#include "gui/widgets/time_bar.h"

#include "gui/style/format.h"
#include "gui/style/theme.h"

#include <QPainter>
#include <QPainterPath>

namespace coreshield {
namespace {

constexpr int barHeight = 18;
constexpr int keyGap = 6;
constexpr int swatch = 9;

} // namespace

void TimeBar::setTotal(const CpuSample& total, const QString& placeholder) {
    placeholder_ = placeholder;
    parts_.clear();
    QStringList spoken;
    if (const auto& time = total.time; time && time->totalNs() > 0) {
        const auto add = [&](const QString& name, const QColor& color, std::uint64_t ns) {
            parts_.append(
                {name, color, static_cast<double>(ns) / static_cast<double>(time->totalNs())});
            spoken << name + u' ' + shareText(parts_.last().share);
        };
        const auto own = std::min(total.workload.value_or(WorkloadTime{}).runNs, time->taskNs);
        if (total.workload) {
            add(tr("Workload"), theme::workload, own);
        }
        add(total.workload ? tr("Other tasks") : tr("Tasks"), theme::otherTasks,
            time->taskNs - own);
        add(tr("Hard IRQs"), theme::hardIrqs, time->hardIrqNs);
        add(tr("Soft IRQs"), theme::softIrqs, time->softIrqNs);
        add(tr("NMIs"), theme::nmis, time->nmiNs);
        add(tr("Idle"), QColor(128, 128, 128, 60), time->idleNs);
        if (time->offlineNs > 0) {
            add(tr("Offline"), theme::offline, time->offlineNs);
        }
    }
    setAccessibleDescription(spoken.isEmpty() ? placeholder : spoken.join(QStringLiteral(", ")));
    update();
}

QSize TimeBar::sizeHint() const {
    return {
        6 * (fontMetrics().horizontalAdvance(QStringLiteral("100.00%_")) + swatch + (2 * keyGap)),
        barHeight + keyGap + (2 * fontMetrics().height())};
}

void TimeBar::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    if (parts_.isEmpty()) {
        painter.setPen(theme::secondaryText(palette()));
        painter.drawText(rect(), Qt::AlignCenter | Qt::TextWordWrap, placeholder_);
        return;
    }

    const QRectF bar(0, 0, width(), barHeight);
    QPainterPath outline;
    outline.addRoundedRect(bar, 4, 4);
    painter.setClipPath(outline);
    double left = 0;
    for (const Part& part : std::as_const(parts_)) {
        painter.fillRect(QRectF(left, bar.top(), part.share * bar.width(), bar.height()),
                         part.color);
        left += part.share * bar.width();
    }
    painter.setClipping(false);

    const int line = fontMetrics().height();
    const auto widthOf = [this](const Part& part) {
        return std::max(fontMetrics().horizontalAdvance(part.name),
                        fontMetrics().horizontalAdvance(QStringLiteral("100.00%"))) +
               swatch + 5;
    };
    int spare = width();
    for (const Part& part : std::as_const(parts_)) {
        spare -= widthOf(part);
    }
    QList<Part> keys = parts_;
    for (auto key = keys.size() - 1; key >= 0 && spare < 0; --key) { // Those at zero make room.
        spare += keys[key].share == 0 ? widthOf(keys.takeAt(key)) : 0;
    }
    QRect cell(0, barHeight + keyGap, 0, line);
    for (const Part& part : std::as_const(keys)) {
        cell.setWidth(widthOf(part) + (spare / static_cast<int>(keys.size())));
        painter.fillRect(cell.left(), cell.top() + ((line - swatch) / 2), swatch, swatch,
                         part.color);
        const QRect text = cell.adjusted(swatch + 5, 0, 0, 0);
        painter.setPen(theme::secondaryText(palette()));
        painter.drawText(text, Qt::AlignVCenter, part.name);
        painter.setPen(palette().color(QPalette::Text));
        painter.drawText(text.translated(0, line), Qt::AlignVCenter, shareText(part.share));
        cell.translate(cell.width(), 0);
    }
}

} // namespace coreshield
