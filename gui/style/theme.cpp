#include "gui/style/theme.h"

#include "gui/style/format.h"

#include <QLabel>
#include <QPainter>
#include <QPushButton>

namespace coreshield::theme {

QPalette palette(bool dark) {
    const QColor window(dark ? 0x1b1d21 : 0xf2f3f5);
    const QColor base(dark ? 0x26292e : 0xffffff);
    const QColor text(dark ? 0xe9ebee : 0x1b1d21);
    const QColor accent = dark ? nmis : hardIrqs;
    const QColor button = dark ? blend(base, text, 0.08F) : base;
    QPalette colors(text, button, button.lighter(), blend(base, text, 0.35F),
                    blend(base, text, 0.2F), text, base, base, window);
    colors.setColor(QPalette::ButtonText, text);
    colors.setColor(QPalette::AlternateBase, window);
    colors.setColor(QPalette::Highlight, accent);
    colors.setColor(QPalette::HighlightedText, dark ? window : base);
    colors.setColor(QPalette::Link, accent);
    colors.setColor(QPalette::ToolTipBase, base);
    colors.setColor(QPalette::ToolTipText, text);
    colors.setColor(QPalette::PlaceholderText, blend(base, text, 0.68F));
    for (const auto role :
         {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::PlaceholderText}) {
        colors.setColor(QPalette::Disabled, role, blend(base, text, 0.42F));
    }
    return colors;
}

bool isDark(const QPalette& palette) {
    return palette.color(QPalette::Window).lightness() <
           palette.color(QPalette::WindowText).lightness();
}

QColor blend(const QColor& from, const QColor& to, float share) {
    const auto mix = [share](float start, float end) { return start + ((end - start) * share); };
    return QColor::fromRgbF(mix(from.redF(), to.redF()), mix(from.greenF(), to.greenF()),
                            mix(from.blueF(), to.blueF()));
}

QColor tint(const QPalette& palette, const QColor& color, float share) {
    return blend(palette.color(QPalette::Base), color, share);
}

QColor secondaryText(const QPalette& palette) {
    return palette.color(QPalette::PlaceholderText);
}

QColor hairline(const QPalette& palette) {
    return tint(palette, palette.color(QPalette::Active, QPalette::Text), 0.14F);
}

QPen linePen(const QPalette& palette, const QColor& color, std::size_t place) {
    const QColor base = isDark(palette) ? blend(color, Qt::white, 0.2F) : color;
    const QColor strong = blend(base, palette.color(QPalette::Text), 0.55F);
    // Qt draws a line of one pixel directly. A wider one is a shape to fill, at many times the
    // cost.
    return {place % 2 == 0 ? base : strong, 1,
            std::array{Qt::SolidLine, Qt::SolidLine, Qt::DashLine, Qt::DotLine}.at(place),
            Qt::SquareCap, Qt::BevelJoin};
}

QColor ownedColor() {
    QColor pale = workload;
    pale.setAlphaF(0.2F);
    return pale;
}

void fillAs(QPainter& painter, const QRectF& area, CauseKind kind) {
    painter.fillRect(area, colorOf(kind));
    if (kind == CauseKind::HardIrq || kind == CauseKind::SoftIrq) {
        painter.fillRect(area,
                         QBrush(QColor(255, 255, 255, 150),
                                kind == CauseKind::HardIrq ? Qt::BDiagPattern : Qt::Dense6Pattern));
    }
}

void onRoomChange(QWidget* widget, const Fit& fit) {
    widget->setProperty("fit", QVariant::fromValue(fit));
}

void showOnlyIfRoomy(QWidget* widget) {
    onRoomChange(widget, [widget](bool isRoomy) { widget->setVisible(isRoomy); });
}

void fitToSize(QWidget& window) {
    const bool isRoomy = window.width() >= 1200 && window.height() >= 640;
    if (window.property("isRoomy") == isRoomy) {
        return;
    }
    window.setProperty("isRoomy", isRoomy);
    for (const QWidget* each : window.findChildren<QWidget*>()) {
        if (const auto fit = each->property("fit").value<Fit>()) {
            fit(isRoomy);
        }
    }
}

QColor colorOf(const Delay& part) {
    switch (part.cause) {
    case MissCause::Task:
        return otherTasks;
    case MissCause::Irq:
        return colorOf(part.interrupt ? part.interrupt->kind : CauseKind::HardIrq);
    case MissCause::OwnWork:
    case MissCause::OwnThread:
        return workload;
    case MissCause::Lock:
    case MissCause::PageFault:
    case MissCause::Io:
    case MissCause::Throttled:
        return caution;
    default:
        return colorOf(CauseKind::Other);
    }
}

QColor colorOf(CauseKind kind) {
    switch (kind) {
    case CauseKind::Task:
    case CauseKind::KernelThread:
        return otherTasks;
    case CauseKind::HardIrq:
        return hardIrqs;
    case CauseKind::SoftIrq:
        return softIrqs;
    case CauseKind::Nmi:
        return nmis;
    default:
        return {140, 140, 140};
    }
}

QLabel* label(Text style, const QString& text, const QString& name) {
    auto* label = new QLabel(text);
    label->setObjectName(name);
    label->setTextFormat(Qt::PlainText);
    label->setForegroundRole(style == Text::Secondary ? QPalette::PlaceholderText
                                                      : QPalette::WindowText);
    QFont font = label->font();
    if (style == Text::Title || style == Text::Figure) {
        font.setPointSizeF(font.pointSizeF() * (style == Text::Title ? 1.5 : 2.4));
    }
    font.setBold(style == Text::Heading || style == Text::Title || style == Text::Figure);
    label->setFont(font);
    return label;
}

QLabel* paragraph(Text style, const QString& text, const QString& name) {
    QLabel* wrapped = label(style, text, name);
    wrapped->setWordWrap(true);
    wrapped->setMinimumWidth(wrapped->fontMetrics().averageCharWidth() * 16);
    return wrapped;
}

QPushButton* button(const QString& name, const QString& text, const QString& toolTip) {
    auto* button = new QPushButton(text);
    button->setObjectName(name);
    button->setToolTip(plainToolTip(toolTip));
    button->setAccessibleDescription(toolTip);
    return button;
}

void identify(QWidget* widget, const QString& name, const QString& accessibleName,
              const QString& toolTip) {
    widget->setObjectName(name);
    widget->setAccessibleName(accessibleName);
    widget->setToolTip(toolTip);
}

void makePrimary(QAbstractButton& button, bool primary) {
    button.setProperty("primary", primary);
    button.update();
}

void setAvailable(QWidget& control, bool available) {
    const QWidget* focused = control.window()->focusWidget();
    if (!available && focused == &control) {
        control.setProperty("hadFocus", true);
        control.parentWidget()->setFocus();
    }
    control.setEnabled(available);
    if (available && control.property("hadFocus").toBool()) {
        control.setProperty("hadFocus", false);
        if (focused == control.parentWidget()) {
            control.setFocus();
        }
    }
}

} // namespace coreshield::theme
