#include "gui/widgets/segment_strip.h"

#include "gui/style/format.h"
#include "gui/style/theme.h"

#include <QPainter>

namespace coreshield {
namespace {

int rowOf(const Segment& segment) {
    return static_cast<int>(std::min(segment.depth, 2U));
}

} // namespace

SegmentStrip::SegmentStrip() {
    setObjectName("turns");
}

void SegmentStrip::setRecord(Interruption record) {
    record_ = std::move(record);
    int rows = 1;
    for (const Segment& segment : record_.timeline) {
        rows = std::max(rows, rowOf(segment) + 1);
    }
    setFixedHeight(rows * rowHeight());
    update();
}

void SegmentStrip::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(0, 0, width(), rowHeight() - 1, theme::hairline(palette()));
    painter.setPen(palette().color(QPalette::Text));
    const double scale = width() / std::max(static_cast<double>(record_.lengthNs), 1.0);
    const auto pixels = [&](std::uint64_t ns) {
        return scale * static_cast<double>(std::min(ns, record_.lengthNs));
    };
    for (const Segment& segment : record_.timeline) {
        const QRectF box(std::min(pixels(segment.startNs - record_.startNs), width() - 2.0),
                         rowOf(segment) * rowHeight(), std::max(pixels(segment.lengthNs) - 1, 2.0),
                         rowHeight() - 1);
        const QColor color = theme::colorOf(segment.cause.kind);
        painter.fillRect(box, theme::tint(palette(), color, 0.4F));
        painter.fillRect(QRectF(box.topLeft(), QSizeF(2, box.height())), color);
        if (const int room = static_cast<int>(box.width()) - 8;
            room > 7 * fontMetrics().averageCharWidth()) {
            painter.drawText(
                box.adjusted(6, 0, 0, 0), Qt::AlignVCenter,
                fontMetrics().elidedText(qt(segment.cause.label()), Qt::ElideRight, room));
        }
    }
}

} // namespace coreshield
