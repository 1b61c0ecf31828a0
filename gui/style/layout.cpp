#include "gui/style/layout.h"

#include "gui/style/theme.h"

namespace coreshield::theme {
namespace {

QBoxLayout* boxOf(QBoxLayout* box, std::initializer_list<Cell> cells) {
    for (const auto& [widget, layout, stretch] : cells) {
        if (widget != nullptr) {
            box->addWidget(widget, stretch);
        } else {
            layout != nullptr ? box->addLayout(layout, stretch) : box->addStretch();
        }
    }
    return box;
}

} // namespace

QBoxLayout* row(std::initializer_list<Cell> cells) {
    return boxOf(new QHBoxLayout, cells);
}

QBoxLayout* column(std::initializer_list<Cell> cells) {
    return boxOf(new QVBoxLayout, cells);
}

QBoxLayout* fill(QWidget* widget, QBoxLayout* layout, QMargins margins) {
    layout->setContentsMargins(margins);
    layout->setSpacing(spacing);
    widget->setLayout(layout);
    return layout;
}

} // namespace coreshield::theme
