#pragma once

#include "gui/style/theme.h"

#include <QTextBrowser>

namespace coreshield {

/// Paragraphs that scroll, can be copied, and wrap even a long path. No text is taken for markup.
class TextPane : public QTextBrowser {
public:
    struct Paragraph {
        bool operator==(const Paragraph&) const = default;

        theme::Text style = theme::Text::Body;
        QString text;
        bool followsOn = false; // With no gap above it.
    };

    TextPane(const char* name, const QString& accessibleName);

    /// Keeps the scroll position, and waits while the user has text selected.
    void setParagraphs(const QList<Paragraph>& paragraphs);

    QSize sizeHint() const override { return minimumSize(); }

protected:
    void changeEvent(QEvent* event) override;

private:
    void typeset();

    QList<Paragraph> paragraphs_;
};

} // namespace coreshield
