#include "gui/widgets/core_list.h"

#include "gui/widgets/theme.h"
#include "gui/wording.h"

#include <QHeaderView>
#include <QLabel>
#include <QTimer>
#include <QTreeWidget>

namespace coreshield {
namespace {

Cpu cpuOf(const QTreeWidgetItem& item) {
    return item.data(0, Qt::UserRole).toUInt();
}

} // namespace

CoreList::CoreList(const Machine& machine, CpuSet selection, QWidget* parent)
    : Card(tr("Cores"), parent), tree_(new QTreeWidget), isolated_(machine.isolated),
      selection_(std::move(selection)) {
    tree_->setObjectName("cores");
    tree_->setAccessibleName(tr("Cores"));
    tree_->setColumnCount(2);
    tree_->setHeaderHidden(true);
    tree_->setRootIsDecorated(false);
    tree_->setUniformRowHeights(true);
    tree_->setAllColumnsShowFocus(true);
    tree_->setFrameShape(QFrame::NoFrame);
    tree_->setSelectionMode(QAbstractItemView::ExtendedSelection);
    tree_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    tree_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    for (const Cpu cpu : machine.online.list()) {
        auto* item = new QTreeWidgetItem(tree_, {cpusText({cpu})});
        item->setData(0, Qt::UserRole, cpu);
        item->setSizeHint(1, {0, fontMetrics().height() * 2});
        item->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
        if (selection_.contains(cpu) && tree_->currentItem() == nullptr) {
            tree_->setCurrentItem(item);
        }
    }
    auto* hint = theme::label(theme::Text::Secondary, tr("Ctrl-click to pick several."));
    hint->setWordWrap(true);
    body().addWidget(tree_);
    body().addWidget(hint);
    setFixedWidth(fontMetrics().horizontalAdvance(cpusText({999}) + tr("Protected")) + 70);

    setStatus({});
    showSelection();
    connect(tree_, &QTreeWidget::itemSelectionChanged, this, &CoreList::readSelection);
}

void CoreList::setStatus(const Status& status) {
    for (int row = 0; row < tree_->topLevelItemCount(); ++row) {
        QTreeWidgetItem& item = *tree_->topLevelItem(row);
        const Cpu cpu = cpuOf(item);
        const QStringList words{isolated_.contains(cpu) ? tr("isolcpus") : QString(), tr("Partial"),
                                tr("Protected")};
        item.setText(1, words.at(static_cast<int>(status.stateOf({cpu}))));
    }
}

void CoreList::showSelection() {
    const QSignalBlocker blocker(tree_);
    for (int row = 0; row < tree_->topLevelItemCount(); ++row) {
        QTreeWidgetItem& item = *tree_->topLevelItem(row);
        item.setSelected(selection_.contains(cpuOf(item)));
    }
}

void CoreList::readSelection() {
    CpuSet picked;
    for (const QTreeWidgetItem* item : tree_->selectedItems()) {
        picked.insert(cpuOf(*item));
    }
    if (picked.empty()) { // Not at once: the view is still handling the click.
        QTimer::singleShot(0, this, &CoreList::showSelection);
    } else if (picked != selection_) {
        selection_ = picked;
        Q_EMIT selectionChanged();
    }
}

} // namespace coreshield
