#include "gui/widgets/banner.h"

#include "gui/style/layout.h"
#include "gui/style/theme.h"
#include "gui/widgets/card.h"

#include <QAccessible>
#include <QLabel>
#include <QPushButton>

namespace coreshield {

Banner::Banner(const char* name, const QColor& accent)
    : accent_(accent), label_(theme::paragraph(theme::Text::Body)), button_(new QPushButton) {
    setObjectName(QLatin1String(name));
    label_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    theme::add(new QHBoxLayout(this), {{label_, 1}, button_})->setContentsMargins(14, 6, 8, 6);
    connect(button_, &QPushButton::clicked, this, &Banner::actionClicked);
    hide();
}

void Banner::setNotice(const QString& text, const QString& action) {
    if (text != label_->text() && !text.isEmpty()) { // So that a screen reader speaks it.
        setAccessibleName(text);
        QAccessibleEvent alert(this, QAccessible::Alert);
        QAccessible::updateAccessibility(&alert);
    }
    label_->setText(text);
    button_->setText(action);
    button_->setVisible(!action.isEmpty());
    setVisible(!text.isEmpty());
}

QString Banner::text() const {
    return label_->text();
}

void Banner::paintEvent(QPaintEvent* /*event*/) {
    paintPanel(*this, theme::tint(palette(), accent_, 0.14F),
               theme::tint(palette(), accent_, 0.6F));
}

} // namespace coreshield
