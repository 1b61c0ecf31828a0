#include "gui/widgets/protect_dialog.h"

#include "gui/models/protection_summary.h"
#include "gui/style/format.h"
#include "gui/style/theme.h"
#include "gui/widgets/banner.h"
#include "gui/widgets/card.h"
#include "gui/widgets/option_boxes.h"

#include <QCheckBox>
#include <QDialogButtonBox>
#include <QLabel>
#include <QPushButton>
#include <QScrollArea>

namespace coreshield {
namespace {

constexpr int gap = 7;

using theme::paragraph;

QVBoxLayout* addList(QBoxLayout& column, const QString& title) {
    auto* card = new Card(title);
    auto* list = new QVBoxLayout;
    list->setSpacing(0);
    card->body().addLayout(list);
    column.addWidget(card);
    return list;
}

void showNotes(QVBoxLayout& list, const std::vector<Note>& notes) {
    while (const std::unique_ptr<QLayoutItem> item{list.takeAt(0)}) {
        delete item->widget();
    }
    const auto add = [&](theme::Text style, const std::string& text) {
        QLabel* label = paragraph(style, qt(text));
        list.addWidget(label);
        label->show(); // Left to the layout, the list would be blank for a frame.
    };
    for (const Note& note : notes) {
        list.addSpacing(list.count() > 0 ? gap : 0);
        add(theme::Text::Body, note.summary);
        if (!note.fix.empty()) {
            add(theme::Text::Secondary, note.fix);
        }
    }
}

} // namespace

ProtectDialog::ProtectDialog(const CpuSet& cpus, const QString& obstacle, QWidget* parent)
    : QDialog(parent), warnings_(new Banner(theme::caution)),
      residentCard_(new Card(tr("Pinned here now"))), options_(new OptionBoxes) {
    setWindowTitle(tr("Protect %1").arg(cpusText(cpus)));
    warnings_->setObjectName("warnings");
    residentCard_->body().addWidget(
        paragraph(theme::Text::Secondary,
                  tr("Tick what is to stay, as the workload. The rest is moved off.")));
    residentCard_->hide();

    auto* effects = new QVBoxLayout;
    changes_ = addList(*effects, tr("What changes until you release"));
    remaining_ = addList(*effects, tr("Noise that remains"));
    effects->addStretch();
    auto* choices = new QVBoxLayout;
    choices->addWidget(residentCard_);
    auto* optionCard = new Card(tr("Options"));
    optionCard->body().addWidget(options_);
    options_->offerFor(cpus);
    connect(options_, &OptionBoxes::changed, this, &ProtectDialog::optionsChanged);
    choices->addWidget(optionCard);
    choices->addStretch();

    auto* page = new QWidget;
    auto* grid = new QGridLayout(page);
    grid->setContentsMargins(0, 0, gap, 0);
    grid->setSpacing(10);
    grid->addWidget(warnings_, 0, 0, 1, 2);
    grid->addLayout(effects, 1, 0);
    grid->addLayout(choices, 1, 1);
    grid->setColumnStretch(0, 1);
    grid->setColumnStretch(1, 1);
    grid->setRowStretch(1, 1);
    auto* scroller = new QScrollArea;
    scroller->setFrameShape(QFrame::NoFrame);
    scroller->setWidgetResizable(true);
    scroller->setAccessibleName(tr("Changes and options"));
    scroller->setWidget(page);

    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    QPushButton* protect =
        buttons->addButton(tr("&Protect %1").arg(cpusText(cpus)), QDialogButtonBox::AcceptRole);
    protect->setObjectName("confirm");
    protect->setDefault(true);
    protect->setEnabled(obstacle.isEmpty());
    theme::makePrimary(*protect);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);

    auto* layout = new QVBoxLayout(this);
    auto* blocked = new Banner(theme::otherTasks);
    blocked->setObjectName("obstacle");
    layout->addWidget(blocked);
    blocked->setNotice(obstacle);
    layout->addWidget(scroller);
    layout->addWidget(buttons);
    resize(fontMetrics().averageCharWidth() * 160, fontMetrics().height() * 42);
}

void ProtectDialog::setPreview(const Preview& preview) {
    QStringList warnings;
    for (const Note& warning : preview.warnings) {
        warnings << qt(warning.text());
    }
    warnings_->setNotice(warnings.join(QStringLiteral("\n\n")));
    showNotes(*changes_, ProtectionSummary::plannedChanges(preview));
    showNotes(*remaining_, preview.remaining);
    if (residents_.empty()) { // Otherwise a change of options would clear the ticks.
        showResidents(preview.pinnedTasks);
    }
}

void ProtectDialog::showResidents(const std::vector<PinnedTask>& pinnedTasks) {
    for (const PinnedTask& pinnedTask : pinnedTasks) {
        auto* box = new QCheckBox(qt(pinnedTask.label()).replace(u'&', QStringLiteral("&&")));
        box->setObjectName(QStringLiteral("resident-%1").arg(pinnedTask.pid));
        residentCard_->body().addWidget(box);
        residentCard_->show();
        residents_.emplace_back(pinnedTask, box);
    }
}

void ProtectDialog::choose(const ProtectOptions& options) {
    options_->choose(options);
}

ProtectOptions ProtectDialog::options() const {
    return options_->chosen();
}

std::vector<PinnedTask> ProtectDialog::kept() const {
    std::vector<PinnedTask> chosen;
    for (const auto& [pinnedTask, box] : residents_) {
        if (box->isChecked()) {
            chosen.push_back(pinnedTask);
        }
    }
    return chosen;
}

} // namespace coreshield
