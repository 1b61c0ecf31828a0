#pragma once

#include "gui/session/observation.h"
#include "gui/widgets/card.h"
#include "gui/widgets/text_pane.h"

class QPushButton;

namespace coreshield {

class Actions;
class Session;
class SegmentStrip;

/// One interruption's timeline, one miss's parts, or one cause, with the advice and the button that
/// applies it.
class ExplanationCard : public Card {
    Q_OBJECT

public:
    /// A recording has no `actions`.
    ExplanationCard(Observation& seen, Actions* actions);

    /// `wasProtected` is about its moment. For a cause, a live session goes by the present.
    void explain(const QString& title, const Interruption& record, bool wasProtected);
    void explain(const QString& title, const Miss& miss, bool wasProtected);
    void explain(const Cause& cause, bool wasProtected);
    void setHint(const QString& text);

private:
    void present(const QString& title, const QList<TextPane::Paragraph>& text,
                 std::optional<Remedy> remedy, bool withStrip);
    void offerRemedy();

    const TraceFormatter& formatter_;
    const Session* session_; // Null for a recording.
    SegmentStrip* strip_;
    TextPane* text_;
    QLabel* obstacle_;
    QPushButton* apply_;
    std::optional<Remedy> remedy_;
};

} // namespace coreshield
