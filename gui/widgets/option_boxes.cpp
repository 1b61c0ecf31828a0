#include "gui/widgets/option_boxes.h"

#include "base/fields.h"
#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/style/theme.h"
#include "system/knob_search.h"

#include <QCheckBox>
#include <QLabel>
#include <QStyle>

namespace coreshield {

OptionBoxes::OptionBoxes() {
    QBoxLayout* list = theme::fill(this, new QVBoxLayout);
    list->setSpacing(0);
    const int indent = style()->pixelMetric(QStyle::PM_IndicatorWidth) +
                       style()->pixelMetric(QStyle::PM_CheckBoxLabelSpacing);
    for (const OptionText& text : optionTexts) {
        const Choice choice{text, new QCheckBox(qt(translate("options", text.effect))),
                            theme::paragraph(theme::Text::Secondary)};
        choice.box->setObjectName(qt(std::string(nameOf(text.option))));
        choice.cost->setContentsMargins(indent, 0, 0, 7);
        connect(choice.box, &QCheckBox::toggled, this, &OptionBoxes::changed);
        theme::add(list, {choice.box, choice.cost});
        choices_.push_back(choice);
    }
}

void OptionBoxes::offerFor(const CpuSet& cpus, const std::optional<CpuSet>& threads) {
    const Machine machine = Machine::read();
    const bool hasSiblings = machine.wholeCores(cpus) != machine.oneThreadPerCore(cpus);
    for (const auto& [text, box, cost] : choices_) {
        const bool offlines = text.option == ProtectOption::OfflineSibling;
        const auto why = whyNot(text.option, offlines ? threads.value_or(cpus) : cpus);
        const bool applies =
            box->isChecked() ||
            (offlines ? hasSiblings : text.option != ProtectOption::Pinned || cpus.size() > 1);
        box->setEnabled(!why || box->isChecked()); // What is on can always be turned off.
        cost->setText(why ? tr("Not available: %1.").arg(qt(*why))
                          : qt(translate("options", text.cost)));
        box->setAccessibleDescription(cost->text());
        box->setHidden(!applies);
        cost->setHidden(!applies);
    }
}

void OptionBoxes::choose(const ProtectOptions& options) {
    for (const Choice& choice : choices_) {
        choice.box->setChecked(choice.box->isEnabled() && has(options, choice.text.option));
    }
}

ProtectOptions OptionBoxes::chosen() const {
    ProtectOptions options;
    for (const Choice& choice : choices_) {
        if (choice.box->isChecked()) {
            options.push_back(choice.text.option);
        }
    }
    return options;
}

} // namespace coreshield
