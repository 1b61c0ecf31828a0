#include "gui/widgets/protection_bar.h"

#include "gui/widgets/theme.h"
#include "gui/wording.h"

#include <QGridLayout>
#include <QLabel>
#include <QPushButton>

namespace coreshield {

ProtectionBar::ProtectionBar(QWidget* parent)
    : QWidget(parent), title_(theme::label(theme::Text::Title)),
      state_(theme::label(theme::Text::Heading)),
      explanation_(theme::label(theme::Text::Secondary)),
      preview_(new QPushButton(tr("Pre&view…"))), button_(new QPushButton) {
    state_->setObjectName("state");
    explanation_->setWordWrap(true);
    explanation_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    preview_->setObjectName("preview");
    preview_->setToolTip(tr("See each change first, and choose options."));
    button_->setObjectName("protect");
    button_->setFont(state_->font());
    button_->setMinimumSize(fontMetrics().averageCharWidth() * 24, fontMetrics().height() * 5 / 2);
    preview_->setMinimumHeight(button_->minimumHeight());

    auto* layout = new QGridLayout(this);
    layout->setContentsMargins(2, 0, 0, 0);
    layout->setHorizontalSpacing(12);
    layout->setVerticalSpacing(3);
    layout->addWidget(title_, 0, 0);
    layout->addWidget(state_, 0, 1, Qt::AlignLeft | Qt::AlignVCenter);
    layout->addWidget(explanation_, 1, 0, 1, 2);
    layout->addWidget(preview_, 0, 2, 2, 1);
    layout->addWidget(button_, 0, 3, 2, 1);
    layout->setColumnStretch(1, 1);

    connect(preview_, &QPushButton::clicked, this, &ProtectionBar::previewClicked);
    connect(button_, &QPushButton::clicked, this, [this] {
        if (held_.empty()) {
            Q_EMIT protectClicked();
        } else {
            Q_EMIT releaseClicked(held_);
        }
    });
}

void ProtectionBar::setSituation(const Situation& situation) {
    const Status& status = situation.status;
    held_ = {};
    for (const ProtectionStatus& protection : status.protections) {
        if (protection.cpus.intersects(situation.wholeCores)) {
            held_ = held_ | protection.cpus;
        }
    }

    QString state = tr("Not protected");
    QColor color = theme::secondaryText(palette());
    if (status.stateOf(situation.selection) == State::Protected) {
        state = tr("Protected");
        color = theme::workload;
    } else if (!held_.empty()) {
        state = tr("Partly protected");
        color = theme::caution;
    }
    title_->setText(cpusText(situation.selection));
    state_->setText(state);
    state_->setStyleSheet(
        QStringLiteral("QLabel { background: %1; border: 1px solid %2; border-radius: 9px; "
                       "padding: 2px 6px }")
            .arg(theme::blend(palette().color(QPalette::Base), color, 0.18F).name(), color.name()));
    explanation_->setText(explain(situation, held_));

    QStringList remaining;
    for (const Note& note : status.remaining) {
        remaining << qt(note.text());
    }
    state_->setToolTip(held_.empty() ? QString() : plainToolTip(remaining.join(u'\n')));

    const QString action = held_.empty() ? tr("&Protect %1").arg(cpusText(situation.wholeCores))
                                         : tr("&Release %1").arg(cpusText(held_));
    button_->setText(situation.busy ? tr("Working…") : action);
    button_->setEnabled(!situation.busy && (situation.obstacle.isEmpty() || !held_.empty()));
    preview_->setVisible(held_.empty());
    preview_->setEnabled(!situation.busy);
}

QString ProtectionBar::explain(const Situation& situation, const CpuSet& held) {
    if (situation.busy) {
        return tr("Waiting for the helper. You may be asked for a password.");
    }
    if (held.empty()) {
        if (!situation.obstacle.isEmpty()) {
            return situation.obstacle;
        }
        const QString effect =
            situation.workload.isEmpty()
                ? tr("Any program can run here. Protect moves them all off, and keeps them off.")
                : tr("Any program can run here. Protect keeps %1, and moves the others off.")
                      .arg(situation.workload);
        const CpuSet siblings = situation.wholeCores - situation.selection;
        return siblings.empty() ? effect
                                : tr("%1 It includes %2, of the same physical core.")
                                      .arg(effect, cpusText(siblings));
    }
    QStringList admitted;
    for (const ProtectionStatus& protection : situation.status.protections) {
        if (!held.includes(protection.cpus)) {
            continue;
        }
        if (!protection.problem.empty()) {
            return qt(protection.problem);
        }
        for (const AdmittedProcess& process : protection.admitted) {
            admitted << qt(process.name);
        }
    }
    if (!held.includes(situation.selection)) {
        return tr("Not protected: %1.").arg(cpusText(situation.selection - held));
    }
    admitted.removeDuplicates();
    return admitted.isEmpty()
               ? tr("Other programs are kept off. To run yours here: core-shieldctl run --cpus %1 "
                    "-- COMMAND")
                     .arg(qt(held.toString()))
               : tr("Reserved for %1. Other programs, and all interrupts that can move, are kept "
                    "off.")
                     .arg(QLocale().createSeparatedList(admitted.mid(0, 4)));
}

} // namespace coreshield
