#include "gui/widgets/segment_strip.h"

#include "gui/style/format.h"
#include "gui/style/theme.h"

#include <QPainter>

namespace coreshield {

SegmentStrip::SegmentStrip() {
    setObjectName("turns");
}

void SegmentStrip::setRecord(const Interruption& record) {
    std::vector<Box> boxes;
    boxes.reserve(record.timeline.size());
    for (const Segment& segment : record.timeline) {
        boxes.push_back({segment.startNs - record.startNs, segment.lengthNs,
                         static_cast<int>(std::min(segment.depth, 2U)),
                         theme::colorOf(segment.cause.kind), qt(segment.cause.label())});
    }
    setBoxes(std::move(boxes), record.lengthNs);
}

void SegmentStrip::setMiss(const Miss& miss) {
    std::vector<Box> boxes;
    const auto add = [&](const Delay& part, int row, std::uint64_t& afterNs,
                         const QString& whose = {}) {
        boxes.push_back({afterNs, part.ns, row, theme::colorOf(part), whose + qt(part.label())});
        afterNs += part.ns;
    };
    std::uint64_t afterNs = 0;
    for (const MissPart& part : miss.parts) {
        std::uint64_t belowNs = afterNs;
        for (const Delay& holders : part.holderDelays) {
            add(holders, 1, belowNs, qt(part.name + ": "));
        }
        add(part, 0, afterNs);
    }
    setBoxes(std::move(boxes), miss.lengthNs);
}

void SegmentStrip::setBoxes(std::vector<Box> boxes, std::uint64_t lengthNs) {
    boxes_ = std::move(boxes);
    lengthNs_ = lengthNs;
    int rows = 1;
    for (const Box& box : boxes_) {
        rows = std::max(rows, box.row + 1);
    }
    setFixedHeight(rows * rowHeight());
    update();
}

void SegmentStrip::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(0, 0, width(), rowHeight() - 1, theme::hairline(palette()));
    painter.setPen(palette().color(QPalette::Text));
    const double scale = width() / std::max(static_cast<double>(lengthNs_), 1.0);
    const auto pixels = [&](std::uint64_t ns) {
        return scale * static_cast<double>(std::min(ns, lengthNs_));
    };
    for (const Box& each : boxes_) {
        const QRectF box(std::min(pixels(each.afterNs), width() - 2.0), each.row * rowHeight(),
                         std::max(pixels(each.lengthNs) - 1, 2.0), rowHeight() - 1);
        painter.fillRect(box, theme::tint(palette(), each.color, 0.4F));
        painter.fillRect(QRectF(box.topLeft(), QSizeF(2, box.height())), each.color);
        if (const int room = static_cast<int>(box.width()) - 8;
            room > 7 * fontMetrics().averageCharWidth()) {
            painter.drawText(box.adjusted(6, 0, 0, 0), Qt::AlignVCenter,
                             fontMetrics().elidedText(each.label, Qt::ElideRight, room));
        }
    }
}

} // namespace coreshield
