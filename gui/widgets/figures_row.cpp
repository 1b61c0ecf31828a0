#include "gui/widgets/figures_row.h"

#include "gui/style/format.h"
#include "gui/style/theme.h"
#include "gui/widgets/card.h"
#include "gui/widgets/time_bar.h"

#include <QLabel>

namespace coreshield {

FiguresRow::FiguresRow(QWidget* parent)
    : QWidget(parent), span_(theme::label(theme::Text::Secondary)), bar_(new TimeBar) {
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->setSpacing(theme::spacing);
    ownership_ = addFigure(*row, tr("Ownership"),
                           tr("Of the time that the workload could run, the share that it did."));
    ownership_.value->setObjectName("ownership");
    stolen_ = addFigure(*row, tr("Stolen time"),
                        tr("Time that went to interrupts and other tasks while the workload could "
                           "run. A sleeping workload loses nothing."));

    worst_ =
        addFigure(*row, tr("Worst interruption"),
                  tr("The longest unbroken stretch in which the workload could run, and did not."));
    worst_.value->setObjectName("worst");
    worst_.caption->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);

    auto* card = new Card(tr("Where the time went"));
    card->header().addWidget(span_);
    card->body().addWidget(bar_);
    row->addWidget(card, 3);
}

FiguresRow::Figure FiguresRow::addFigure(QBoxLayout& row, const QString& title,
                                         const QString& explanation) {
    const Figure figure{theme::label(theme::Text::Figure), theme::label(theme::Text::Secondary),
                        theme::label(theme::Text::Body)};
    auto* card = new Card(title);
    card->setToolTip(plainToolTip(explanation));
    figure.tense->setForegroundRole(QPalette::Highlight);
    figure.tense->setObjectName("tense");
    card->header().addWidget(figure.tense);
    card->body().setSpacing(0);
    figure.value->setAccessibleDescription(title);
    card->body().addWidget(figure.value, 1);
    card->body().addWidget(figure.caption);
    card->setMinimumWidth(figure.value->fontMetrics().horizontalAdvance("100.00%") + 44);
    row.addWidget(card, 1);
    return figure;
}

void FiguresRow::setTense(const QString& words) {
    ownership_.tense->setText(words);
    stolen_.tense->setText(words);
}

void FiguresRow::showWorst(const Interruptions& interruptions) {
    QString caption = tr("of %1").arg(countText(interruptions.lengths.count));
    if (interruptions.flaw()) {
        caption = tr("some are missing");
    } else if (interruptions.openNs > interruptions.lengths.maxNs) {
        caption = tr("and not over");
    } else if (!interruptions.records.empty()) {
        caption = qt(interruptions.records[0].mainCause().label());
    }
    const bool isQuiet = interruptions.worstNs() == 0 && !interruptions.flaw();
    worst_.value->setText(isQuiet ? tr("none") : qt(formatDuration(interruptions.worstNs())));
    worst_.caption->setText(
        isQuiet ? tr("never interrupted")
                : worst_.caption->fontMetrics().elidedText(caption, Qt::ElideRight,
                                                           std::max(worst_.value->width(), 120)));
}

void FiguresRow::setTotal(const CpuSample& total, const QString& span, const QString& whyNoTimes) {
    bar_->setTotal(total, whyNoTimes);
    span_->setText(total.time ? span : QString());
    worst_.value->setText(noFigure());
    worst_.caption->setText(tr("not traced"));
    if (const auto ownership = total.ownership(); ownership && total.workload) {
        ownership_.value->setText(qt(formatShare(*ownership)));
        ownership_.caption->setText(
            tr("the workload ran %1").arg(qt(formatDuration(total.workload->runNs))));
        stolen_.value->setText(qt(formatDuration(total.workload->stolenNs)));
        stolen_.caption->setText(tr("lost while it could run"));
        if (total.interruptions) {
            showWorst(*total.interruptions);
            if (total.partlyTraced()) {
                worst_.caption->setText(tr("of the traced part"));
            }
        }
        return;
    }
    QString why = total.workload ? tr("no workload ran here") : tr("pick a workload");
    if (total.intervalNs > 0 && total.onlineNs() == 0) {
        why = tr("offline");
    }
    for (const Figure& figure : {ownership_, stolen_, worst_}) {
        figure.value->setText(noFigure());
        figure.caption->setText(total.time ? why : tr("not measured"));
    }
}

} // namespace coreshield
