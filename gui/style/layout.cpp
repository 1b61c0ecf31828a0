#include "gui/style/layout.h"

#include "gui/style/theme.h"

namespace coreshield::theme {

QBoxLayout* add(QBoxLayout* box, Cells cells) {
    for (const auto& [widget, layout, stretch] : cells) {
        if (widget != nullptr) {
            box->addWidget(widget, stretch);
        } else {
            layout != nullptr ? box->addLayout(layout, stretch) : box->addStretch();
        }
    }
    return box;
}

QBoxLayout* row(Cells cells) {
    return add(new QHBoxLayout, cells);
}

QBoxLayout* column(Cells cells) {
    return add(new QVBoxLayout, cells);
}

QBoxLayout* fill(QWidget* widget, QBoxLayout* layout, QMargins margins) {
    layout->setContentsMargins(margins);
    layout->setSpacing(spacing);
    widget->setLayout(layout);
    return layout;
}

} // namespace coreshield::theme
