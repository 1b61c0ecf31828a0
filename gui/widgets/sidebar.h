#pragma once

#include <QAbstractButton>

class QButtonGroup;
class QMenu;
class QVBoxLayout;

namespace coreshield {

/// A row of the sidebar: a symbol, a name, and perhaps a count.
class SidebarButton : public QAbstractButton {
    Q_OBJECT

public:
    SidebarButton(const char* symbol, const QString& text);

    void setBadge(const QString& badge);
    /// Draws the symbol in the colour of alarm.
    void setLit(bool lit);
    QSize sizeHint() const override;
    QSize minimumSizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    const char* symbol_;
    QString badge_;
    bool isLit_ = false;
    bool isNarrow_ = false; // With its symbol alone.
};

class Sidebar : public QWidget {
    Q_OBJECT

public:
    explicit Sidebar(QMenu* menu);

    /// `name` is also that of its symbol. Ctrl+1 reaches the first, and so on.
    void addPage(const char* name, const QString& title);
    /// A button near the foot.
    SidebarButton* addTool(const char* name, const QString& title, const QKeySequence& keys);
    void setCurrent(int page);

Q_SIGNALS:
    void pageChosen(int page);

private:
    QButtonGroup* group_;
    QVBoxLayout* pages_;
    QVBoxLayout* tools_;
};

} // namespace coreshield
