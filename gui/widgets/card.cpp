#include "gui/widgets/card.h"

#include "gui/style/theme.h"

#include <QLabel>
#include <QPainter>

namespace coreshield {

Card::Card(const QString& title, theme::Cells content)
    : title_(theme::label(theme::Text::Heading)) {
    body_->setContentsMargins(14, 10, 14, 10);
    body_->setSpacing(6);
    body_->addLayout(header_);
    header_->setSpacing(8);
    addToHeader({title_, {}});
    setTitle(title);
    add(content);
}

void Card::setTitle(const QString& title) {
    title_->setText(title);
    title_->setHidden(title.isEmpty());
    setAccessibleName(title);
}

void Card::hideTitle() {
    title_->hide();
}

void Card::paintEvent(QPaintEvent* /*event*/) {
    paintPanel(*this, palette().color(QPalette::Base), theme::hairline(palette()));
}

void paintPanel(QWidget& widget, const QColor& fill, const QColor& edge) {
    QPainter painter(&widget);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(edge);
    painter.setBrush(fill);
    painter.drawRoundedRect(QRectF(widget.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 7, 7);
}

} // namespace coreshield
