#pragma once

#include <QWidget>

class QLabel;
class QPushButton;

namespace coreshield {

/// A notice across the page, with a button if there is something to do. Hidden while it has no
/// text.
class Banner : public QWidget {
    Q_OBJECT

public:
    Banner(const char* name, const QColor& accent);

    void setNotice(const QString& text, const QString& action = {});
    QString text() const;

Q_SIGNALS:
    void actionClicked();

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QColor accent_;
    QLabel* label_;
    QPushButton* button_;
};

} // namespace coreshield
