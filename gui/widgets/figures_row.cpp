#include "gui/widgets/figures_row.h"

#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/style/theme.h"
#include "gui/widgets/card.h"
#include "gui/widgets/time_bar.h"

#include <QLabel>

namespace coreshield {

FiguresRow::FiguresRow() : span_(theme::label(theme::Text::Secondary)), bar_(new TimeBar) {
    QBoxLayout* row = theme::fill(this, new QHBoxLayout);
    ownership_ = addFigure(*row, "ownership", tr("Ownership"),
                           tr("Of the time that the workload could run, the share that it did."));
    stolen_ = addFigure(*row, "", tr("Stolen time"),
                        tr("Time that went to interrupts and other tasks while the workload could "
                           "run. A sleeping workload loses nothing."));
    worst_ =
        addFigure(*row, "worst", tr("Worst interruption"),
                  tr("The longest unbroken period in which the workload could run, and did not."));
    worst_.caption->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);

    auto* card = new Card(tr("Where the time went"), {bar_});
    card->header().addWidget(span_);
    row->addWidget(card, 3);
}

FiguresRow::Figure FiguresRow::addFigure(QBoxLayout& row, const char* name, const QString& title,
                                         const QString& explanation) {
    const Figure figure{theme::label(theme::Text::Figure, {}, name),
                        theme::label(theme::Text::Secondary),
                        theme::label(theme::Text::Body, {}, "tense")};
    auto* card = new Card(title, {{figure.value, 1}, figure.caption});
    card->setToolTip(plainToolTip(explanation));
    figure.timeNote->setForegroundRole(QPalette::Highlight);
    card->header().addWidget(figure.timeNote);
    card->body().setSpacing(0);
    figure.value->setAccessibleDescription(title);
    card->setMinimumWidth(figure.value->fontMetrics().horizontalAdvance("100.00%") + 44);
    row.addWidget(card, 1);
    return figure;
}

void FiguresRow::setTimeNote(const QString& words) {
    ownership_.timeNote->setText(words);
    stolen_.timeNote->setText(words);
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
    worst_.value->setText(isQuiet ? tr("none") : durationText(interruptions.worstNs()));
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
        ownership_.value->setText(shareText(*ownership));
        ownership_.caption->setText(
            tr("the workload ran %1").arg(durationText(total.workload->runNs)));
        stolen_.value->setText(durationText(total.workload->stolenNs));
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
