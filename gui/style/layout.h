#pragma once

#include <QBoxLayout>

namespace coreshield::theme {

/// A place in a row or a column. `share` is its part of the spare room.
struct Cell {
    /// Empty room.
    Cell() = default;
    Cell(QWidget* content, int share = 0) : widget(content), stretch(share) {}
    Cell(QLayout* content, int share = 0) : layout(content), stretch(share) {}

    QWidget* widget = nullptr;
    QLayout* layout = nullptr;
    int stretch = 0;
};

using Cells = std::initializer_list<Cell>;

/// Appends the cells, and returns `box`.
QBoxLayout* add(QBoxLayout* box, Cells cells);
QBoxLayout* row(Cells cells);
QBoxLayout* column(Cells cells);
/// Gives `widget` the layout, with the usual spacing.
QBoxLayout* fill(QWidget* widget, QBoxLayout* layout, QMargins margins = {});

} // namespace coreshield::theme
