#include "gui/widgets/theme.h"

#include <QLabel>

namespace coreshield::theme {

QColor blend(const QColor& from, const QColor& to, float share) {
    const auto mix = [share](float start, float end) { return start + ((end - start) * share); };
    return QColor::fromRgbF(mix(from.redF(), to.redF()), mix(from.greenF(), to.greenF()),
                            mix(from.blueF(), to.blueF()));
}

QColor secondaryText(const QPalette& palette) {
    return blend(palette.color(QPalette::Base), palette.color(QPalette::Text), 0.64F);
}

QColor hairline(const QPalette& palette) {
    return blend(palette.color(QPalette::Base), palette.color(QPalette::Text), 0.14F);
}

QLabel* label(Text style, const QString& text) {
    auto* label = new QLabel(text);
    label->setTextFormat(Qt::PlainText);
    label->setForegroundRole(QPalette::WindowText);
    QFont font = label->font();
    if (style == Text::Title || style == Text::Figure) {
        font.setPointSizeF(font.pointSizeF() * (style == Text::Title ? 1.6 : 2.4));
    }
    font.setBold(style == Text::Heading || style == Text::Title || style == Text::Figure);
    label->setFont(font);
    if (style == Text::Secondary) {
        QPalette palette = label->palette();
        palette.setColor(QPalette::WindowText, secondaryText(palette));
        label->setPalette(palette);
    }
    return label;
}

} // namespace coreshield::theme
