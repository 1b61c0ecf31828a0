#include "gui/pages/output_card.h"

#include "gui/session/launched_program.h"
#include "gui/style/theme.h"

#include <QFontDatabase>
#include <QLabel>
#include <QPlainTextEdit>
#include <QScrollBar>

namespace coreshield {

OutputCard::OutputCard()
    : Card(tr("Output")), state_(theme::label(theme::Text::Secondary, {}, "launched-state")),
      text_(new QPlainTextEdit) {
    theme::identify(text_, "launched-output", tr("The program's output"));
    text_->setReadOnly(true);
    text_->setFrameShape(QFrame::NoFrame);
    text_->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    text_->setPlaceholderText(tr("It has printed nothing."));
    text_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    addToHeader({state_});
    add({{text_, 1}});
    hide();
}

void OutputCard::setProgram(const LaunchedProgram& program) {
    const QStringList lines = program.lastLines();
    setTitle(
        (lines.size() < LaunchedProgram::linesKept ? tr("Output of %1") : tr("Latest output of %1"))
            .arg(program.name()));
    state_->setText(program.waitStatus() ? tr("Ended with %1").arg(program.endText())
                                         : tr("Running"));
    QScrollBar* bar = text_->verticalScrollBar();
    const int place = bar->value();
    const bool follows = place == bar->maximum();
    text_->setPlainText(lines.join(u'\n'));
    bar->setValue(follows ? bar->maximum() : place);
    show();
}

} // namespace coreshield
