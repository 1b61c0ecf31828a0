#include "gui/widgets/legend.h"

#include "gui/style/format.h"
#include "gui/style/theme.h"

#include <QPainter>

namespace coreshield {

namespace {

void paintSwatch(QPainter& painter, const QRect& box, const Legend::Entry& entry,
                 const QPalette& palette) {
    if (const auto* pen = std::get_if<QPen>(&entry.look)) {
        painter.setPen(*pen);
        painter.drawLine(box.left(), box.center().y(), box.right(), box.center().y());
    } else if (const auto* kind = std::get_if<CauseKind>(&entry.look)) {
        theme::fillAs(painter, box, *kind);
    } else if (const auto* sign = std::get_if<QString>(&entry.look)) {
        painter.drawText(box.adjusted(0, -5, 0, 5), Qt::AlignCenter, *sign);
    } else if (const auto* color = std::get_if<QColor>(&entry.look)) {
        painter.fillRect(box, color->isValid() ? *color : theme::hairline(palette));
    }
}

} // namespace

Legend::Legend(QString title) : title_(std::move(title)) {
    theme::identify(this, "legend", title_);
    setFixedHeight(2 * fontMetrics().height());
}

void Legend::setEntries(const QList<Entry>& entries) {
    if (std::exchange(entries_, entries) == entries) {
        return;
    }
    QStringList lines;
    for (const Entry& entry : entries) {
        lines << entry.name + QStringLiteral(": ") + entry.value;
    }
    setAccessibleDescription(lines.join(u", "));
    setToolTip(plainToolTip(lines.join(u'\n')));
    update();
}

/// In columns of one width, so that nothing moves as the values change. The first entry is the
/// total, and stands under the title.
void Legend::paintEvent(QPaintEvent* /*event*/) {
    constexpr int swatch = 12;
    const int columns = std::max(5, static_cast<int>(entries_.size()));
    QPainter painter(this);
    QFont bold = font();
    bold.setBold(true);
    const int line = fontMetrics().height();
    const int titleWidth = std::max(QFontMetrics(bold).horizontalAdvance(title_) + swatch + 14,
                                    fontMetrics().averageCharWidth() * (columns > 5 ? 0 : 25));
    const int columnWidth =
        std::min((width() - titleWidth) / (columns - 1), fontMetrics().averageCharWidth() * 26);
    QRect cell(0, 0, titleWidth, line);
    for (qsizetype index = 0; index < std::max<qsizetype>(entries_.size(), 1); ++index) {
        const Entry entry = entries_.value(index);
        const QRect text = cell.adjusted(swatch + 5, 0, -6, 0);
        paintSwatch(painter, {cell.left(), (line - 10) / 2, swatch, 10}, entry, palette());
        painter.setFont(index == 0 ? bold : font());
        painter.setPen(index == 0 ? palette().color(QPalette::Text)
                                  : theme::secondaryText(palette()));
        painter.drawText(text, Qt::AlignVCenter,
                         index == 0
                             ? title_
                             : fontMetrics().elidedText(entry.name, Qt::ElideRight, text.width()));
        painter.setFont(font());
        painter.setPen(palette().color(QPalette::Text));
        painter.drawText(text.translated(0, line), Qt::AlignVCenter, entry.value);
        cell = QRect(cell.right() + 1, 0, columnWidth, line);
    }
}

} // namespace coreshield
