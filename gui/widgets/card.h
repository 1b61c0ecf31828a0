#pragma once

#include "gui/style/layout.h"

#include <QWidget>

class QLabel;

namespace coreshield {

/// A rounded panel with a heading.
class Card : public QWidget {
public:
    explicit Card(const QString& title, theme::Cells content = {});

    void setTitle(const QString& title);
    /// It stays the name for screen readers.
    void hideTitle();
    /// Below what is there.
    void add(theme::Cells cells) { theme::add(body_, cells); }
    /// To the right of the heading.
    void addToHeader(theme::Cells cells) { theme::add(header_, cells); }
    QHBoxLayout& header() { return *header_; }
    QVBoxLayout& body() { return *body_; }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QVBoxLayout* body_ = new QVBoxLayout(this);
    QHBoxLayout* header_ = new QHBoxLayout;
    QLabel* title_;
};

void paintPanel(QWidget& widget, const QColor& fill, const QColor& edge);

} // namespace coreshield
