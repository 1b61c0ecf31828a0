#include "gui/widgets/cpu_tile.h"

#include "gui/style/format.h"
#include "gui/style/icons.h"
#include "gui/style/theme.h"

#include <QPainter>
#include <cmath>
#include <ranges>

namespace coreshield {

CpuTile::CpuTile(Cpu cpu, QWidget* parent) : QAbstractButton(parent), cpu_(cpu) {
    theme::identify(this, QStringLiteral("cpu-%1").arg(cpu), cpusText({cpu}));
    setCheckable(true);
    setAttribute(Qt::WA_Hover);
}

QColor CpuTile::heat(const QPalette& palette, double eventsPerSecond) {
    const double share = std::clamp((std::log10(std::max(eventsPerSecond, 1.0)) - 1) / 4, 0.0, 1.0);
    return theme::blend(palette.color(QPalette::Window), theme::otherTasks,
                        static_cast<float>(0.8 * share * share));
}

QString CpuTile::stateText() const {
    if (!facts_.online) {
        return tr("Offline");
    }
    if (facts_.state != State::Unprotected) {
        return facts_.state == State::Protected ? tr("Protected") : tr("Partly protected");
    }
    if (facts_.recommended) {
        return tr("Recommended");
    }
    if (facts_.isolated) {
        return tr("Isolated at boot");
    }
    return cpu_ == 0 ? tr("Boot CPU") : QString();
}

void CpuTile::setFacts(Facts facts) {
    facts_ = std::move(facts);
    setEnabled(facts_.online);
    QStringList lines{cpusText({cpu_}), stateText()};
    if (!facts_.noise.empty()) {
        const Noise& now = facts_.noise.back();
        lines << tr("Hard IRQs: %1").arg(rateText(now.hardIrqs))
              << tr("Soft IRQs: %1").arg(rateText(now.softIrqs))
              << tr("Context switches: %1").arg(now.switches ? rateText(*now.switches) : noFigure())
              << tr("%1% busy").arg(std::lround(now.busy * 100));
    }
    lines.removeAll({});
    setToolTip(plainToolTip(lines.join(u'\n')));
    setAccessibleDescription(lines.mid(1).join(u", "));
    update();
}

void CpuTile::paintSparkline(QPainter& painter, const QRectF& area) const {
    constexpr std::size_t fewestSteps = 12; // The first seconds are not to be a sliver.
    const double step =
        area.width() / static_cast<double>(std::max(facts_.noise.size() - 1, fewestSteps));
    QPolygonF line;
    for (const Noise& noise : std::views::reverse(facts_.noise)) {
        line << QPointF(area.right() - (step * static_cast<double>(line.size())),
                        area.bottom() - (area.height() * noise.eventsPerSecond() /
                                         std::max(facts_.loudest, 100.0)));
    }
    QColor ink = palette().color(QPalette::Text);
    ink.setAlphaF(0.12F);
    painter.setPen(Qt::NoPen);
    painter.setBrush(ink);
    painter.drawPolygon(QPolygonF(line)
                        << QPointF(line.last().x(), area.bottom()) << area.bottomRight());
    ink.setAlphaF(0.65F);
    painter.setPen(QPen(ink, 1));
    painter.drawPolyline(line);
}

void CpuTile::paintFrame(QPainter& painter) const {
    const QColor text = palette().color(QPalette::Text);
    const Noise now = facts_.noise.empty() ? Noise{} : facts_.noise.back();
    const double edge = isChecked() ? 2.5 : 1;
    painter.setBrush(theme::blend(heat(palette(), now.eventsPerSecond()), text,
                                  underMouse() && isEnabled() ? 0.06F : 0));
    painter.setPen(isChecked() ? QPen(palette().highlight(), edge)
                               : QPen(theme::hairline(palette()), edge));
    painter.drawRoundedRect(QRectF(rect()).adjusted(edge / 2, edge / 2, -edge / 2, -edge / 2), 4,
                            4);
    if (hasFocus() && window()->testAttribute(Qt::WA_KeyboardFocusChange)) {
        painter.setPen(QPen(text, 1, Qt::DashLine));
        painter.drawRect(QRectF(rect()).adjusted(3.5, 3.5, -3.5, -3.5));
    }
}

void CpuTile::paintStateSymbol(QPainter& painter, QPoint corner, int side) const {
    const QRect place(corner.x() - side + 1, corner.y(), side, side);
    if (facts_.state == State::Protected) {
        paintSymbol(painter, place, "shield", theme::workload);
    } else if (facts_.state == State::Partial || facts_.recommended) {
        paintSymbol(painter, place, facts_.state == State::Partial ? "warning" : "star",
                    palette().color(QPalette::Text));
    }
}

void CpuTile::paintNoise(QPainter& painter, const QRect& inner, bool roomy) const {
    const Noise& now = facts_.noise.back();
    painter.drawText(inner, Qt::AlignBottom,
                     roomy ? rateText(now.eventsPerSecond())
                           : tr("%1/s").arg(shortCountText(now.eventsPerSecond())));
    if (inner.width() >
        fontMetrics().horizontalAdvance(tr("%1% busy").arg(100) + rateText(99'999)) + 8) {
        painter.drawText(inner, Qt::AlignBottom | Qt::AlignRight,
                         tr("%1% busy").arg(std::lround(now.busy * 100)));
    }
    const int line = fontMetrics().height();
    if (const QRectF chart = QRectF(inner).adjusted(0, (2 * line) + 3, 0, -line - 4);
        chart.height() >= 10) {
        paintSparkline(painter, chart);
    }
}

void CpuTile::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    paintFrame(painter);
    painter.setPen(palette().color(QPalette::Text));
    const int line = fontMetrics().height();
    QFont letters = font();
    if (height() < (2 * line) + 6 || width() < fontMetrics().horizontalAdvance("999k/s") + 8) {
        paintStateSymbol(painter, rect().topRight() + QPoint(-1, 1), line * 2 / 3);
        letters.setPointSizeF(letters.pointSizeF() * 0.85);
        painter.setFont(letters);
        painter.drawText(rect(), Qt::AlignCenter, QString::number(cpu_));
        return;
    }
    const bool roomy = height() >= 4 * line;
    const QRect inner = roomy ? rect().adjusted(9, 7, -9, -7) : rect().adjusted(4, 3, -4, -3);
    paintStateSymbol(painter, inner.topRight(), line);
    letters.setBold(true);
    painter.setFont(letters);
    painter.drawText(inner, roomy ? cpusText({cpu_}) : QString::number(cpu_));
    painter.setFont(font());
    if (roomy) {
        painter.drawText(inner.translated(0, line),
                         fontMetrics().elidedText(stateText(), Qt::ElideRight, inner.width()));
    }
    if (!facts_.noise.empty()) {
        paintNoise(painter, inner, roomy);
    }
}

} // namespace coreshield
