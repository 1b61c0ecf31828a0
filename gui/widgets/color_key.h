#pragma once

#include "gui/style/theme.h"

#include <QPainter>
#include <QWidget>

namespace coreshield {

/// One line of swatches, each with its meaning.
class ColorKey : public QWidget {
public:
    explicit ColorKey(QList<std::pair<QColor, QString>> entries) : entries_(std::move(entries)) {
        setFixedHeight(fontMetrics().height());
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        constexpr int side = 9;
        QPainter painter(this);
        painter.setPen(theme::secondaryText(palette()));
        int left = 0;
        for (const auto& [color, meaning] : std::as_const(entries_)) {
            painter.fillRect(left, (height() - side) / 2, side, side, color);
            painter.drawText(rect().adjusted(left + side + 5, 0, 0, 0), Qt::AlignVCenter, meaning);
            left += fontMetrics().horizontalAdvance(meaning) + (3 * side);
        }
    }

private:
    QList<std::pair<QColor, QString>> entries_;
};

} // namespace coreshield
