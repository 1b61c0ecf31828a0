#include "gui/widgets/sidebar.h"

#include "gui/style/icons.h"
#include "gui/style/layout.h"
#include "gui/style/theme.h"

#include <QButtonGroup>
#include <QLabel>
#include <QMenu>
#include <QPainter>
#include <QShortcut>

namespace coreshield {

SidebarButton::SidebarButton(const char* symbol, const QString& text) : symbol_(symbol) {
    setObjectName(QStringLiteral("go-") + QLatin1String(symbol));
    setText(text);
    setAttribute(Qt::WA_Hover);
    setSizePolicy(QSizePolicy::Minimum, QSizePolicy::Maximum);
    theme::onRoomChange(this, [this](bool isRoomy) {
        isNarrow_ = !isRoomy;
        updateGeometry();
    });
}

void SidebarButton::setBadge(const QString& badge) {
    if (std::exchange(badge_, badge) != badge) {
        setAccessibleDescription(badge);
        update();
    }
}

void SidebarButton::setLit(bool lit) {
    isLit_ = lit;
    update();
}

QSize SidebarButton::minimumSizeHint() const {
    return {sizeHint().width(), fontMetrics().height() + 12};
}

QSize SidebarButton::sizeHint() const {
    if (isNarrow_) {
        return {fontMetrics().height() + 26, fontMetrics().height() + 24};
    }
    return {std::max(fontMetrics().horizontalAdvance(text()) * 8 / 7,
                     fontMetrics().averageCharWidth() * 15) +
                56,
            fontMetrics().height() + 24};
}

void SidebarButton::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    const QColor accent = palette().color(QPalette::Highlight);
    const QColor ink = palette().color(QPalette::Text);
    const QColor ground = palette().color(QPalette::Window);
    const bool ringed = hasFocus() && window()->testAttribute(Qt::WA_KeyboardFocusChange);
    painter.setPen(ringed ? QPen(accent, 2) : QPen(Qt::NoPen));
    painter.setBrush(isChecked() ? theme::blend(ground, accent, 0.18F)
                                 : theme::blend(ground, ink, underMouse() ? 0.07F : 0));
    painter.drawRoundedRect(rect().adjusted(1, 1, -1, -1), 7, 7);

    const int side = fontMetrics().height() + 5;
    const QColor usual = isChecked() ? accent : theme::secondaryText(palette());
    paintSymbol(painter, {10, (height() - side) / 2, side, side}, symbol_,
                isLit_ ? theme::otherTasks : usual);
    if (isNarrow_) {
        painter.setPen(Qt::NoPen);
        painter.setBrush(badge_.isEmpty() ? QBrush() : QBrush(theme::otherTasks));
        painter.drawEllipse(QPointF(width() - 8, 9), 3.5, 3.5);
        return;
    }
    if (!badge_.isEmpty()) {
        QRect pill(0, 0, fontMetrics().horizontalAdvance(badge_) + 12, fontMetrics().height() + 3);
        pill.moveCenter({width() - 8 - (pill.width() / 2), rect().center().y()});
        painter.setPen(Qt::NoPen);
        painter.setBrush(theme::blend(ground, theme::otherTasks, 0.35F));
        painter.drawRoundedRect(pill, pill.height() / 2.0, pill.height() / 2.0);
        painter.setPen(ink);
        painter.drawText(pill, Qt::AlignCenter, badge_);
    }
    QFont letters = font();
    letters.setBold(isChecked());
    painter.setFont(letters);
    painter.setPen(ink);
    painter.drawText(rect().adjusted(side + 19, 0, 0, 0), Qt::AlignVCenter, text());
}

Sidebar::Sidebar(QMenu* menu)
    : group_(new QButtonGroup(this)), pages_(new QVBoxLayout), tools_(new QVBoxLayout) {
    auto* logo = new QLabel;
    logo->setPixmap(applicationIcon().pixmap(2 * fontMetrics().height()));
    QLabel* name = theme::label(theme::Text::Heading, tr("Core Shield"));
    theme::showOnlyIfRoomy(name);
    QBoxLayout* brand = theme::row({logo, {name, 1}});
    brand->setContentsMargins(6, 8, 0, 14);

    auto* more = new SidebarButton("menu", tr("Menu"));
    more->setToolTip(tr("Appearance, notifications and help (F10)"));
    more->setShortcut(Qt::Key_F10);
    connect(more, &SidebarButton::clicked, this, [more, menu] {
        menu->popup(more->mapToGlobal(QPoint(0, -menu->sizeHint().height())));
    });

    theme::add(new QVBoxLayout(this), {brand, pages_, {}, tools_})->setContentsMargins({});
    tools_->addWidget(more);
    tools_->setSpacing(2);
    pages_->setSpacing(2);
    connect(group_, &QButtonGroup::idToggled, this, [this](int page, bool checked) {
        if (checked) {
            Q_EMIT pageChosen(page);
        }
    });
}

void Sidebar::addPage(const char* name, const QString& title) {
    const int page = pages_->count();
    const QKeySequence keys(Qt::CTRL | static_cast<Qt::Key>(Qt::Key_1 + page));
    auto* button = new SidebarButton(name, title);
    button->setCheckable(true);
    button->setToolTip(tr("%1 (%2)").arg(title, keys.toString(QKeySequence::NativeText)));
    new QShortcut(keys, this, button, [button] {
        button->setChecked(true);
        button->setFocus(Qt::ShortcutFocusReason);
    });
    group_->addButton(button, page);
    pages_->addWidget(button);
}

SidebarButton* Sidebar::addTool(const char* name, const QString& title, const QKeySequence& keys) {
    auto* button = new SidebarButton(name, title);
    button->setToolTip(tr("%1 (%2)").arg(title, keys.toString(QKeySequence::NativeText)));
    new QShortcut(keys, this, button, &SidebarButton::click);
    tools_->insertWidget(tools_->count() - 1, button);
    return button;
}

void Sidebar::setCurrent(int page) {
    group_->button(page)->setChecked(true);
}

} // namespace coreshield
