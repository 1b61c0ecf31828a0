#include "gui/pages/answer_card.h"

#include "gui/models/answer.h"
#include "gui/session/actions.h"
#include "gui/style/format.h"
#include "gui/style/theme.h"
#include "gui/widgets/exporting.h"
#include "model/losses.h"

#include <QLabel>
#include <QPushButton>

namespace coreshield {

AnswerCard::AnswerCard(Observation& seen, Actions* actions)
    : Card({}), seen_(seen), session_(qobject_cast<Session*>(&seen)), actions_(actions),
      sentence_(theme::paragraph(theme::Text::Heading, {}, "answer")),
      button_(theme::button("next-step", {})) {
    QFont larger = sentence_->font();
    larger.setPointSizeF(larger.pointSizeF() * 1.15);
    sentence_->setFont(larger);
    sentence_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    QBoxLayout* row = theme::row({{sentence_, 1}, button_});
    row->addStrut(button_->sizeHint().height());
    body().setContentsMargins(14, 6, 8, 6);
    body().setSpacing(0);
    add({row});
    connect(button_, &QPushButton::clicked, this, &AnswerCard::takeStep);
}

const CpuSample* AnswerCard::baseline() const {
    const ProtectionSummary* summary = actions_ != nullptr ? actions_->summary() : nullptr;
    return summary != nullptr && summary->watched == seen_.selection() &&
                   summary->baseline.ownership()
               ? &summary->baseline
               : nullptr;
}

void AnswerCard::setSum(const Totals::Sum& sum, const QString& when, const QString& whyNoTimes) {
    const CpuSet& cpus = seen_.selection();
    if (when.isEmpty() && step_ == Step::Save && baseline() != nullptr && !sum.total.ownership()) {
        return; // The proof outlasts its workload.
    }
    shown_ = sum.total;
    if (!shown_.time) {
        present(whyNoTimes, Step::None);
    } else if (!shown_.ownership()) {
        present((shown_.workload || session_ == nullptr
                     ? tr("No workload ran on %1.")
                     : tr("No workload runs on %1. Select one in the table, or put one there."))
                    .arg(cpusText(cpus)),
                session_ != nullptr ? Step::Pick : Step::None);
    } else if (const CpuSample* before = when.isEmpty() ? baseline() : nullptr) {
        present(Answer::beforeAndAfter(*before, shown_, cpus), Step::Save);
    } else {
        const auto worst = sum.deadlines ? sum.deadlines->longest(1) : std::vector<const Miss*>{};
        const bool wouldHelp = session_ != nullptr && session_->held().empty() &&
                               session_->obstacle().isEmpty() &&
                               (worst.empty() || worst[0]->remedy() == Remedy::Protect);
        present(Answer::on(sum, cpus,
                           when.isEmpty() ? tr("in the last %1").arg(lengthText(sum.span.length()))
                                          : when),
                wouldHelp ? Step::Protect : Step::Explain);
    }
}

void AnswerCard::present(const QString& sentence, Step step) {
    step_ = step;
    sentence_->setText(sentence);
    button_->setText(QStringList{
        {}, tr("Pick a pro&gram…"), tr("Protec&t"), tr("E&xplain"), tr("Save as a pa&ge…")}
                         .at(static_cast<int>(step)));
    button_->setVisible(step != Step::None);
    theme::makePrimary(*button_, step == Step::Protect);
    theme::setAvailable(*button_, step != Step::Protect || session_->canProtect());
}

void AnswerCard::takeStep() {
    if (step_ == Step::Pick) {
        Q_EMIT workloadWanted();
    } else if (step_ == Step::Protect) {
        actions_->protect(Actions::Ask::IfNeeded);
    } else if (step_ == Step::Explain) {
        const auto causes = Losses::of(shown_).causes;
        Q_EMIT explanationWanted(causes.empty() ? QString() : qt(causes[0].name));
    } else if (const CpuSample* before = baseline()) {
        saveAs(this, "before-and-after", {{tr("Web page"), "html", [&] {
                                               return QByteArray::fromStdString(Answer::proof(
                                                   *before, shown_, seen_.selection()));
                                           }}});
    }
}

} // namespace coreshield
