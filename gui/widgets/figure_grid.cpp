#include "gui/widgets/figure_grid.h"

#include "gui/style/theme.h"

#include <QGridLayout>
#include <QLabel>
#include <QPainter>

namespace coreshield {

FigureGrid::FigureGrid(const char* name, Shape shape)
    : grid_(new QGridLayout(this)), shape_(shape) {
    setObjectName(QLatin1String(name));
    grid_->setContentsMargins({});
    grid_->setVerticalSpacing(1);
    grid_->setHorizontalSpacing(fontMetrics().averageCharWidth() * (shape == Shape::Row ? 1 : 4));
}

QLabel* FigureGrid::labelAt(int row, int column) const {
    const QLayoutItem* item = grid_->itemAtPosition(row, column);
    return item != nullptr ? qobject_cast<QLabel*>(item->widget()) : nullptr;
}

QString FigureGrid::cell(int row, int column) const {
    const QLabel* label = labelAt(row, column);
    return label != nullptr ? label->text() : QString();
}

void FigureGrid::setRows(const QList<QStringList>& rows) {
    rows_ = static_cast<int>(rows.size());
    const int columns = std::max(grid_->columnCount(), static_cast<int>(rows.value(0).size()));
    setMaximumHeight(rows_ * (fontMetrics().height() + 24));
    for (int column = 0; column < columns; ++column) {
        grid_->setColumnStretch(column, column < rows.value(0).size() ? 1 : 0);
    }
    for (int row = 0; row < std::max(rows_, grid_->rowCount()); ++row) {
        for (int column = 0; column < columns; ++column) {
            QLabel* label = labelAt(row, column);
            if (label == nullptr) {
                label = theme::label(row == 0 ? theme::Text::Secondary : theme::Text::Body);
                label->setAlignment(Qt::AlignVCenter |
                                    (column == 0 ? Qt::AlignLeft : Qt::AlignRight));
                grid_->addWidget(label, row, column);
            }
            label->setText(rows.value(row).value(column));
            label->setMinimumSize(std::max(fontMetrics().horizontalAdvance(
                                               shape_ == Shape::Row ? "99.9 ms" : "999,999/s"),
                                           fontMetrics().horizontalAdvance(label->text()) + 2),
                                  fontMetrics().height() + 4);
            label->setVisible(column < rows.value(row).size());
            label->setAccessibleDescription(rows.value(row).value(0) + u' ' +
                                            rows.value(0).value(column));
        }
    }
}

void FigureGrid::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    for (int row = 1; row < rows_; ++row) {
        painter.fillRect(0, grid_->cellRect(row, 0).top() - 1, width(), 1,
                         theme::hairline(palette()));
    }
}

} // namespace coreshield
