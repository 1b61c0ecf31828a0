#include "gui/widgets/protect_dialog.h"

#include "gui/models/protection_summary.h"
#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/style/theme.h"
#include "gui/widgets/banner.h"
#include "gui/widgets/card.h"
#include "gui/widgets/option_boxes.h"

#include <QCheckBox>
#include <QDialogButtonBox>
#include <QLabel>
#include <QPushButton>
#include <QScreen>
#include <QScrollArea>

namespace coreshield {
namespace {

constexpr int gap = 7;

using theme::paragraph;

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

ProtectDialog::ProtectDialog(const CpuSet& cpus, const CpuSet& threads, const QString& obstacle,
                             QWidget* parent)
    : QDialog(parent), warnings_(new Banner("warnings", theme::caution)),
      pinnedCard_(new Card(tr("Pinned here now"))), options_(new OptionBoxes),
      changes_(new QVBoxLayout), remaining_(new QVBoxLayout) {
    pinnedCard_->body().addWidget(
        paragraph(theme::Text::Secondary,
                  tr("Tick what is to stay, as the workload. The rest is moved off.")));
    pinnedCard_->hide();
    options_->offerFor(cpus, threads);
    changes_->setSpacing(0);
    remaining_->setSpacing(0);
    QBoxLayout* effects = theme::column({new Card(tr("What changes until you release"), {changes_}),
                                         new Card(tr("Noise that remains"), {remaining_}),
                                         {}});
    QBoxLayout* choices = theme::column({pinnedCard_, new Card(tr("Options"), {options_}), {}});

    auto* page = new QWidget;
    QBoxLayout* columns = theme::row({{effects, 1}, {choices, 1}});
    theme::fill(page, theme::column({warnings_, {columns, 1}}), {0, 0, gap, 0});
    auto* scroller = new QScrollArea;
    scroller->setFrameShape(QFrame::NoFrame);
    scroller->setWidgetResizable(true);
    scroller->setAccessibleName(tr("Changes and options"));
    scroller->setWidget(page);

    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    QPushButton* protect = buttons->addButton(QString(), QDialogButtonBox::AcceptRole);
    const auto showCpus = [=, this] {
        cpus_ = has(options_->chosen(), ProtectOption::OfflineSibling) ? threads : cpus;
        setWindowTitle(tr("Protect %1").arg(cpusText(cpus_)));
        protect->setText(tr("&Protect %1").arg(cpusText(cpus_)));
    };
    showCpus();
    connect(options_, &OptionBoxes::changed, this, showCpus);
    protect->setObjectName("confirm");
    protect->setDefault(true);
    protect->setEnabled(obstacle.isEmpty());
    theme::makePrimary(*protect);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);

    auto* blocked = new Banner("obstacle", theme::otherTasks);
    theme::add(new QVBoxLayout(this), {blocked, scroller, buttons});
    blocked->setNotice(obstacle);
    resize(QSize(fontMetrics().averageCharWidth() * 160, fontMetrics().height() * 42)
               .boundedTo(screen()->availableSize() * 0.95));
}

void ProtectDialog::setPreview(const Preview& preview) {
    QStringList warnings;
    for (const Note& warning : preview.warnings) {
        warnings << qt(warning.text());
    }
    warnings_->setNotice(warnings.join(QStringLiteral("\n\n")));
    showNotes(*changes_, ProtectionSummary::plannedChanges(preview));
    showNotes(*remaining_, preview.remaining);
    if (!pinned_.empty()) { // A change of options must not clear the ticks.
        return;
    }
    for (const PinnedTask& pinnedTask : preview.pinnedTasks) {
        auto* box = new QCheckBox(qt(pinnedTask.label()).replace(u'&', QStringLiteral("&&")));
        box->setObjectName(QStringLiteral("resident-%1").arg(pinnedTask.pid));
        pinnedCard_->body().addWidget(box);
        pinnedCard_->show();
        pinned_.emplace_back(pinnedTask, box);
    }
}

std::vector<PinnedTask> ProtectDialog::kept() const {
    std::vector<PinnedTask> chosen;
    for (const auto& [pinnedTask, box] : pinned_) {
        if (box->isChecked()) {
            chosen.push_back(pinnedTask);
        }
    }
    return chosen;
}

} // namespace coreshield
