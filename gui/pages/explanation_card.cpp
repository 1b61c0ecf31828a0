#include "gui/pages/explanation_card.h"

#include "gui/session/actions.h"
#include "gui/style/format.h"
#include "gui/widgets/segment_strip.h"
#include "model/miss_text.h"
#include "system/knob_search.h"

#include <QLabel>
#include <QPushButton>
#include <set>

namespace coreshield {

ExplanationCard::ExplanationCard(Observation& seen, Actions* actions)
    : Card({}), formatter_(seen.formatter()), session_(qobject_cast<const Session*>(&seen)),
      strip_(new SegmentStrip), text_(new TextPane("explained", tr("Advice and timeline"))),
      obstacle_(theme::paragraph(theme::Text::Secondary, {}, "why-no-remedy")),
      apply_(theme::button("apply-advice", {})) {
    header().addStrut(fontMetrics().height() + 14); // As tall as a heading with a button.
    header().addWidget(apply_);
    add({strip_, {text_, 1}, obstacle_});
    theme::makePrimary(*apply_);
    setHint({});
    connect(&seen, &Observation::stateChanged, this, &ExplanationCard::offerRemedy);
    connect(apply_, &QPushButton::clicked, this, [this, actions] {
        if (remedy_ == Remedy::ProtectShallowIdle) { // It has a cost, which the preview names.
            actions->protect(Actions::Ask::Always, {ProtectOption::ShallowIdle});
        } else {
            actions->protect(Actions::Ask::IfNeeded);
        }
    });
}

void ExplanationCard::explain(const QString& title, const Interruption& record, bool wasProtected) {
    const Cause cause = record.mainCause();
    QList<TextPane::Paragraph> text{{theme::Text::Heading, qt(formatter_.heading(record))},
                                    {theme::Text::Body, qt(cause.advice(wasProtected)), true}};
    std::set<Pid> introduced;
    for (const Segment& segment : record.timeline) {
        const QString indent = qt(indentOf(segment) + indentOf(segment));
        text.append({theme::Text::Body,
                     indent + tr("%3 took %2, from +%1")
                                  .arg(durationText(segment.startNs - record.startNs),
                                       durationText(segment.ownNs), qt(culpritOf(segment))),
                     &segment != record.timeline.data()});
        if (segment.actor && segment.actor->pid != 0 &&
            introduced.insert(segment.actor->tid).second) {
            text.append(
                {theme::Text::Secondary, indent + qt(formatter_.details(*segment.actor)), true});
        }
    }
    if (record.unlistedSegments > 0) {
        text.append(
            {theme::Text::Secondary,
             tr("Shorter runs that are not listed: %1").arg(countText(record.unlistedSegments)),
             true});
    }
    strip_->setRecord(record);
    present(title, text, cause.remedy(), true);
}

void ExplanationCard::explain(const QString& title, const Miss& miss, bool wasProtected) {
    QList<TextPane::Paragraph> text{{theme::Text::Heading, qt(headingOf(miss, formatter_))},
                                    {theme::Text::Body, qt(miss.advice(wasProtected)), true}};
    bool isFirst = true;
    for (const MissLine& line : linesOf(miss, formatter_)) {
        const QString indent(line.isHolders ? 4 : 0, u' ');
        text.append({theme::Text::Body,
                     indent + tr("%2: %1").arg(durationText(line.ns), qt(line.label)),
                     !std::exchange(isFirst, false)});
        if (!line.details.empty()) {
            text.append({theme::Text::Secondary, indent + qt(line.details), true});
        }
    }
    for (const Stack& stack : miss.stacks) {
        text.append({theme::Text::Heading, qt(headingOf(stack))});
        for (const std::string& frame : stack.frames) {
            text.append({theme::Text::Secondary, qt(frame), true});
        }
    }
    strip_->setMiss(miss);
    present(title, text, miss.remedy(), true);
}

void ExplanationCard::explain(const Cause& cause, bool wasProtected) {
    const bool isProtected = session_ != nullptr ? !session_->held().empty() : wasProtected;
    present(tr("What to do"),
            {{theme::Text::Heading, qt(cause.label())},
             {theme::Text::Body, qt(cause.advice(isProtected)), true}},
            cause.remedy(), false);
}

void ExplanationCard::setHint(const QString& text) {
    present(tr("Timeline and advice"), {{theme::Text::Secondary, text}}, std::nullopt, false);
}

void ExplanationCard::present(const QString& title, const QList<TextPane::Paragraph>& text,
                              std::optional<Remedy> remedy, bool withStrip) {
    setTitle(title);
    strip_->setVisible(withStrip);
    text_->setParagraphs(text);
    remedy_ = remedy;
    offerRemedy();
}

void ExplanationCard::offerRemedy() {
    const bool applies = session_ != nullptr && remedy_;
    const bool isOpen = applies && session_->held().empty();
    const bool wantsShallow = remedy_ == Remedy::ProtectShallowIdle;
    QString obstacle;
    if (isOpen && !session_->obstacle().isEmpty()) {
        obstacle = session_->obstacle();
    } else if (const auto why = applies && wantsShallow
                                    ? whyNot(ProtectOption::ShallowIdle, session_->target())
                                    : std::nullopt) {
        obstacle = qt(*why);
    } else if (applies && !isOpen) {
        obstacle = wantsShallow
                       ? tr("The core is protected now. To change its options, release it first.")
                       : tr("The core is protected now.");
    }
    obstacle_->setText(obstacle);
    obstacle_->setVisible(!obstacle.isEmpty());
    apply_->setText(wantsShallow ? tr("Protect with sh&allow idle…")
                                 : tr("&Apply: protect the core"));
    apply_->setVisible(isOpen);
    theme::setAvailable(*apply_, isOpen && obstacle.isEmpty() && session_->isIdle());
}

} // namespace coreshield
