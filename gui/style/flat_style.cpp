#include "gui/style/flat_style.h"

#include "gui/style/theme.h"

#include <QPainter>
#include <QPushButton>
#include <QScrollArea>
#include <QStyleOption>

namespace coreshield {
namespace {

bool isPrimary(const QStyleOption& option, const QWidget* widget) {
    return widget != nullptr && widget->property("primary").toBool() &&
           option.state.testFlag(QStyle::State_Enabled);
}

void drawRounded(QPainter& painter, const QRectF& area, const QBrush& fill, const QPen& edge,
                 double radius = 5) {
    const double inset = edge.widthF() / 2;
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(edge);
    painter.setBrush(fill);
    painter.drawRoundedRect(area.adjusted(inset, inset, -inset, -inset), radius, radius);
    painter.restore();
}

QColor outline(const QPalette& palette) {
    return theme::tint(palette, palette.color(QPalette::Text), 0.3F);
}

void drawButton(const QStyleOption& option, QPainter& painter, const QWidget* widget) {
    const QColor text = option.palette.color(QPalette::Text);
    const QColor accent = option.palette.color(QPalette::Highlight);
    const bool primary = isPrimary(option, widget);
    const bool checked = option.state.testFlag(QStyle::State_On);
    QColor fill = theme::blend(option.palette.color(QPalette::Button), accent, checked ? 0.22F : 0);
    fill = primary ? accent : fill;
    if (option.state.testFlag(QStyle::State_Sunken)) {
        fill = theme::blend(fill, text, 0.16F);
    } else if (option.state.testFlags(QStyle::State_MouseOver | QStyle::State_Enabled)) {
        fill = theme::blend(fill, text, 0.07F);
    }
    QPen edge(primary || checked ? accent : outline(option.palette), 1);
    if (option.state.testFlags(QStyle::State_HasFocus | QStyle::State_KeyboardFocusChange)) {
        edge = QPen(primary ? text : accent, 2);
    }
    drawRounded(painter, option.rect, fill, edge);
}

void drawCheckBox(const QStyleOption& option, QPainter& painter) {
    const bool checked = option.state.testFlag(QStyle::State_On);
    const QColor accent = option.palette.color(QPalette::Highlight);
    const QRectF box = option.rect;
    drawRounded(painter, box, checked ? accent : option.palette.color(QPalette::Base),
                QPen(checked ? accent : theme::secondaryText(option.palette), 1), 3);
    if (checked) {
        const auto at = [&](double x, double y) {
            return box.topLeft() + QPointF(x * box.width(), y * box.height());
        };
        painter.save();
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(QPen(option.palette.color(QPalette::HighlightedText), 1.8));
        painter.drawPolyline(QPolygonF({at(0.25, 0.52), at(0.43, 0.7), at(0.76, 0.3)}));
        painter.restore();
    }
}

void drawRadioButton(const QStyleOption& option, QPainter& painter) {
    const bool checked = option.state.testFlag(QStyle::State_On);
    const double edge = checked ? 4 : 1;
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(checked ? option.palette.color(QPalette::Highlight)
                                : theme::secondaryText(option.palette),
                        edge));
    painter.setBrush(option.palette.base());
    painter.drawEllipse(QRectF(option.rect).adjusted(edge / 2, edge / 2, -edge / 2, -edge / 2));
    painter.restore();
}

} // namespace

void FlatStyle::drawPrimitive(PrimitiveElement element, const QStyleOption* option,
                              QPainter* painter, const QWidget* widget) const {
    if (element == PE_PanelButtonCommand) {
        drawButton(*option, *painter, widget);
    } else if (element == PE_IndicatorCheckBox) {
        drawCheckBox(*option, *painter);
    } else if (element == PE_IndicatorRadioButton) {
        drawRadioButton(*option, *painter);
    } else if (element == PE_FrameLineEdit) {
        drawRounded(*painter, option->rect, Qt::NoBrush,
                    option->state.testFlag(State_HasFocus) ? QPen(option->palette.highlight(), 2)
                                                           : QPen(outline(option->palette), 1),
                    4);
    } else if (element != PE_FrameFocusRect ||
               qobject_cast<const QPushButton*>(widget) == nullptr) {
        QProxyStyle::drawPrimitive(element, option, painter, widget);
    }
}

void FlatStyle::drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                            const QWidget* widget) const {
    const auto* button = qstyleoption_cast<const QStyleOptionButton*>(option);
    const auto* heading = qstyleoption_cast<const QStyleOptionHeader*>(option);
    const auto* bar = qstyleoption_cast<const QStyleOptionProgressBar*>(option);
    if (element == CE_PushButtonLabel && button != nullptr && isPrimary(*option, widget)) {
        QStyleOptionButton inverse = *button;
        inverse.palette.setColor(QPalette::ButtonText,
                                 option->palette.color(QPalette::HighlightedText));
        QProxyStyle::drawControl(element, &inverse, painter, widget);
    } else if (element == CE_HeaderLabel && heading != nullptr) {
        QStyleOptionHeader quiet = *heading;
        quiet.palette.setColor(QPalette::ButtonText, theme::secondaryText(option->palette));
        QProxyStyle::drawControl(element, &quiet, painter, widget);
    } else if (element == CE_HeaderSection || element == CE_HeaderEmptyArea) {
        painter->fillRect(option->rect, theme::hairline(option->palette));
        painter->fillRect(option->rect.adjusted(0, 0, 0, -1), option->palette.base());
    } else if (element == CE_ProgressBar && bar != nullptr) {
        QRectF done = option->rect;
        done.setWidth(done.width() * std::max(bar->progress, 0) / std::max(bar->maximum, 1));
        drawRounded(*painter, option->rect, theme::hairline(option->palette), Qt::NoPen, 3);
        if (done.width() > 2) {
            drawRounded(*painter, done, option->palette.highlight(), Qt::NoPen, 3);
        }
    } else if (element != CE_Splitter) { // The gap between two cards is handle enough.
        QProxyStyle::drawControl(element, option, painter, widget);
    }
}

void FlatStyle::drawComplexControl(ComplexControl control, const QStyleOptionComplex* option,
                                   QPainter* painter, const QWidget* widget) const {
    if (control != CC_ScrollBar) {
        QProxyStyle::drawComplexControl(control, option, painter, widget);
        return;
    }
    const QRect slider = subControlRect(control, option, SC_ScrollBarSlider, widget);
    const bool inUse = (option->state & (State_MouseOver | State_Sunken | State_HasFocus)) != 0;
    // It stands in a card, unless what it scrolls is a page.
    const auto* area =
        widget != nullptr && widget->parentWidget() != nullptr
            ? qobject_cast<const QScrollArea*>(widget->parentWidget()->parentWidget())
            : nullptr;
    painter->fillRect(option->rect, option->palette.brush(area != nullptr ? area->backgroundRole()
                                                                          : QPalette::Base));
    drawRounded(*painter, slider.adjusted(2, 2, -2, -2),
                inUse ? option->palette.color(QPalette::Highlight) : outline(option->palette),
                Qt::NoPen, 3);
}

QRect FlatStyle::subElementRect(SubElement element, const QStyleOption* option,
                                const QWidget* widget) const {
    const int padding = element == SE_LineEditContents ? 3 : 0;
    return QProxyStyle::subElementRect(element, option, widget).adjusted(padding, 0, -padding, 0);
}

QSize FlatStyle::sizeFromContents(ContentsType type, const QStyleOption* option, const QSize& size,
                                  const QWidget* widget) const {
    QSize whole = QProxyStyle::sizeFromContents(type, option, size, widget);
    if (type == CT_PushButton) {
        whole.setWidth(size.width() + 24);
    }
    if (type == CT_PushButton || type == CT_LineEdit || type == CT_ComboBox || type == CT_SpinBox) {
        whole.setHeight(option->fontMetrics.height() + 14);
    }
    return type == CT_HeaderSection ? whole + QSize(0, 4) : whole;
}

int FlatStyle::pixelMetric(PixelMetric metric, const QStyleOption* option,
                           const QWidget* widget) const {
    if (metric == PM_SplitterWidth) {
        return theme::spacing;
    }
    return metric == PM_ScrollBarExtent ? 11 : QProxyStyle::pixelMetric(metric, option, widget);
}

int FlatStyle::styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                         QStyleHintReturn* extra) const {
    const bool off = hint == SH_DialogButtonBox_ButtonsHaveIcons || hint == SH_EtchDisabledText ||
                     hint == SH_ItemView_ActivateItemOnSingleClick;
    return off ? 0 : QProxyStyle::styleHint(hint, option, widget, extra);
}

} // namespace coreshield
