#include "gui/widgets/table_card.h"

#include "gui/models/row_model.h"
#include "gui/widgets/theme.h"

#include <QHeaderView>
#include <QLabel>
#include <QPainter>
#include <QSortFilterProxyModel>
#include <QStyledItemDelegate>
#include <QTreeView>

namespace coreshield {
namespace {

/// Roomier rows, and a bar behind any cell that has a ShareRole.
class BarDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        return QStyledItemDelegate::sizeHint(option, index) + QSize(0, 8);
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        if (const QVariant share = index.data(ShareRole); share.isValid()) {
            QRectF bar = QRectF(option.rect).adjusted(8, 3, 0, -3);
            bar.setWidth(bar.width() * std::min(share.toDouble(), 1.0));
            painter->fillRect(bar, theme::blend(option.palette.color(QPalette::Base),
                                                index.data(BarColorRole).value<QColor>(), 0.45F));
        }
        QStyleOptionViewItem padded = option;
        padded.state &= ~QStyle::State_HasFocus;
        QStyledItemDelegate::paint(painter, padded, index);
    }
};

/// Marks the sorted column in its heading. The style's own arrow would cover a right-aligned one.
class SortedModel : public QSortFilterProxyModel {
public:
    using QSortFilterProxyModel::QSortFilterProxyModel;

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
        QVariant heading = QSortFilterProxyModel::headerData(section, orientation, role);
        if (role != Qt::DisplayRole || orientation != Qt::Horizontal || section != sortColumn()) {
            return heading;
        }
        return heading.toString() + (sortOrder() == Qt::AscendingOrder ? " ▴" : " ▾");
    }

    void sort(int column, Qt::SortOrder order) override {
        QSortFilterProxyModel::sort(column, order);
        Q_EMIT headerDataChanged(Qt::Horizontal, 0, columnCount() - 1);
    }
};

} // namespace

TableCard::TableCard(const QString& title, QAbstractItemModel* model, const QStringList& widest,
                     int sortColumn, QWidget* parent)
    : Card(title, parent), sorted_(new SortedModel(this)), view_(new QTreeView),
      placeholder_(theme::label(theme::Text::Secondary)) {
    sorted_->setSourceModel(model);
    sorted_->setSortRole(SortRole);
    view_->setModel(sorted_);
    view_->setAccessibleName(title);
    view_->setItemDelegate(new BarDelegate(view_));
    view_->setFrameShape(QFrame::NoFrame);
    view_->setRootIsDecorated(false);
    view_->setUniformRowHeights(true);
    view_->setAllColumnsShowFocus(true);
    view_->setSortingEnabled(true);
    view_->sortByColumn(sortColumn, Qt::DescendingOrder);

    QHeaderView& columns = *view_->header();
    columns.setStretchLastSection(false);
    columns.setSectionsMovable(false);

    columns.setSortIndicatorShown(false);
    columns.setStyleSheet(
        QStringLiteral("QHeaderView::section { background: palette(base); color: %1; border: none; "
                       "border-bottom: 1px solid %2; padding: 3px }")
            .arg(theme::secondaryText(palette()).name(), theme::hairline(palette()).name()));
    columns.setSectionResizeMode(0, QHeaderView::Stretch);
    int width = fontMetrics().horizontalAdvance(QStringLiteral("kworker/3:1")) + 40;
    for (int column = 1; column <= widest.size(); ++column) {
        const auto heading = model->headerData(column, Qt::Horizontal).toString();
        const int arrow = 22;
        columns.resizeSection(column,
                              std::max(fontMetrics().horizontalAdvance(widest[column - 1]) + 12,
                                       fontMetrics().horizontalAdvance(heading) + arrow));
        width += columns.sectionSize(column);
    }
    setMinimumSize(width, fontMetrics().height() * 9);

    placeholder_->setAlignment(Qt::AlignCenter);
    placeholder_->setWordWrap(true);
    (new QVBoxLayout(view_->viewport()))->addWidget(placeholder_);
    header().addStrut(fontMetrics().height() + 12); // As tall as a heading with a button.
    body().addWidget(view_, 1);

    const auto showPlaceholder = [this] { placeholder_->setVisible(sorted_->rowCount() == 0); };
    connect(sorted_, &QAbstractItemModel::rowsInserted, this, showPlaceholder);
    connect(sorted_, &QAbstractItemModel::rowsRemoved, this, showPlaceholder);
    connect(view_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &TableCard::selectionChanged);
    connect(view_, &QTreeView::doubleClicked, this, &TableCard::activated);
}

void TableCard::setPlaceholder(const QString& text) {
    placeholder_->setText(text);
}

int TableCard::selectedRow() const {
    return sorted_->mapToSource(view_->selectionModel()->selectedRows().value(0)).row();
}

} // namespace coreshield
