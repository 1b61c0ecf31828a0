#include "gui/widgets/text_pane.h"

#include <QScrollBar>

namespace coreshield {

TextPane::TextPane(const char* name, const QString& accessibleName) {
    theme::identify(this, name, accessibleName);
    setFrameShape(QFrame::NoFrame);
    setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
    setTabChangesFocus(true);
    setMinimumHeight(fontMetrics().height() * 3);
    document()->setDocumentMargin(0);
}

void TextPane::setParagraphs(const QList<Paragraph>& paragraphs) {
    if (paragraphs != paragraphs_ && !(hasFocus() && textCursor().hasSelection())) {
        paragraphs_ = paragraphs;
        typeset();
    }
}

void TextPane::changeEvent(QEvent* event) {
    QTextBrowser::changeEvent(event);
    if (event->type() == QEvent::PaletteChange) {
        typeset();
    }
}

void TextPane::typeset() {
    const int position = verticalScrollBar()->value();
    QTextCursor cursor(document());
    cursor.beginEditBlock();
    cursor.select(QTextCursor::Document);
    cursor.removeSelectedText();
    for (const Paragraph& paragraph : std::as_const(paragraphs_)) {
        const bool isHeading = paragraph.style == theme::Text::Heading;
        QTextBlockFormat block;
        QTextCharFormat letters;
        letters.setFontWeight(isHeading ? QFont::Bold : QFont::Normal);
        letters.setForeground(paragraph.style == theme::Text::Secondary
                                  ? palette().placeholderText()
                                  : palette().text());
        if (!cursor.atStart()) {
            const int gap = isHeading ? 12 : 6;
            block.setTopMargin(paragraph.followsOn ? 0 : gap);
            cursor.insertBlock(block);
        }
        cursor.insertText(paragraph.text, letters);
    }
    cursor.endEditBlock();
    moveCursor(QTextCursor::Start);
    verticalScrollBar()->setValue(position);
}

} // namespace coreshield
