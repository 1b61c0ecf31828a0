#include "gui/pages/lab_parts.h"

#include "base/fields.h"
#include "gui/style/format.h"
#include "gui/style/theme.h"
#include "tools/lab/lesson.h"

#include <QLabel>
#include <QPainter>

namespace coreshield {

StepCard::StepCard(lab::Step step)
    : Card(tr("%1. %2").arg(static_cast<int>(step) + 1).arg(qt(titleOf(step)))), step_(step),
      figure_(theme::label(theme::Text::Figure, {}, qt(std::string(nameOf(step))))),
      caption_(theme::label(theme::Text::Secondary)) {
    figure_->setAccessibleDescription(accessibleName());
    addToHeader({caption_, figure_});
    theme::showOnlyIfRoomy(caption_);
    QLabel* explanation = theme::paragraph(theme::Text::Secondary, qt(explanationOf(step)));
    explanation->setAlignment(Qt::AlignTop);
    theme::showOnlyIfRoomy(explanation);
    body().setSpacing(2);
    body().addWidget(explanation, 1);
}

void StepCard::setFindings(const lab::Findings& findings, bool running) {
    const auto index = static_cast<std::size_t>(step_);
    const bool measured =
        index < findings.steps.size() && findings.steps[index].total.intervalNs > 0;
    figure_->setText(measured ? shareText(findings.steps[index].ownership) : QString());
    caption_->setText(measured ? tr("owned") : QString());
    current_ = running && index + 1 == findings.steps.size();
    update();
}

void StepCard::paintEvent(QPaintEvent* event) {
    if (const QColor accent = palette().color(QPalette::Highlight); current_) {
        paintPanel(*this, theme::tint(palette(), accent, 0.1F), accent);
    } else {
        Card::paintEvent(event);
    }
}

StolenBars::StolenBars() {
    setMinimumHeight(fontMetrics().height() * 6);
}

void StolenBars::setFindings(const lab::Findings& findings) {
    stolenNs_.clear();
    for (const lab::StepFindings& step : findings.steps) {
        if (step.total.intervalNs > 0) {
            stolenNs_.push_back({step.stolenNs, step.estimatedStolenNs});
        }
    }
    update();
}

void StolenBars::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setPen(theme::secondaryText(palette()));
    if (stolenNs_.empty()) {
        painter.drawText(rect(), Qt::AlignCenter | Qt::TextWordWrap,
                         tr("Counting interrupts and switches gives an estimate of the loss. The "
                            "lab shows how far off it is."));
        return;
    }
    const std::array words{tr("%1 measured"), tr("%1 estimated")};
    const QColor ink = palette().color(QPalette::Text); // Each other colour stands for a cause.
    const std::array colors{theme::tint(palette(), ink, 0.75F), theme::tint(palette(), ink, 0.25F)};
    std::uint64_t longest = 1;
    for (const auto& pair : stolenNs_) {
        longest = std::max(longest, std::ranges::max(pair));
    }
    const double left = fontMetrics().horizontalAdvance(qt(titleOf(lab::Step::Unshielded))) + 14;
    const double room =
        width() - left - fontMetrics().horizontalAdvance(words[1].arg("99.9 ms")) - 8;
    const double stride = height() / static_cast<double>(lab::allSteps.size());
    const double thickness = std::min(stride * 0.44, fontMetrics().height() * 2.2);
    for (std::size_t step = 0; step < stolenNs_.size(); ++step) {
        const double middle = stride * (static_cast<double>(step) + 0.5);
        painter.setPen(theme::secondaryText(palette()));
        painter.drawText(QRectF(0, middle - (stride / 2), left, stride), Qt::AlignVCenter,
                         qt(titleOf(lab::allSteps.at(step))));
        painter.setPen(palette().color(QPalette::Text));
        for (const std::size_t kind : {0U, 1U}) {
            const std::uint64_t ns = stolenNs_[step].at(kind);
            const QRectF bar(left, kind == 0 ? middle - thickness : middle + 1,
                             std::max(ns > 0 ? 2.0 : 0.0, room * static_cast<double>(ns) /
                                                              static_cast<double>(longest)),
                             thickness - 1);
            painter.fillRect(bar, colors.at(kind));
            painter.drawText(QRectF(bar.right() + 6, bar.top() - 4, width(), bar.height() + 8),
                             Qt::AlignVCenter, words.at(kind).arg(durationText(ns)));
        }
    }
}

} // namespace coreshield
