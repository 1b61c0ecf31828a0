#include "gui/widgets/table_card.h"

#include "gui/models/sorted_model.h"
#include "gui/style/theme.h"
#include "gui/widgets/exporting.h"
#include "gui/widgets/settings.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QPainter>
#include <QScrollBar>
#include <QShortcut>
#include <QStyledItemDelegate>
#include <QTreeView>

namespace coreshield {
namespace {

/// Roomier rows, and a bar behind any cell that has a ShareRole.
class BarDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        return QStyledItemDelegate::sizeHint(option, index) + QSize(0, 9);
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        QStyleOptionViewItem plain = option;
        if (option.state.testFlag(QStyle::State_Selected)) {
            // Light enough for a bar to show on it.
            const float strength = option.widget->hasFocus() ? 0.3F : 0.16F;
            painter->fillRect(
                option.rect,
                theme::tint(option.palette, option.palette.color(QPalette::Highlight), strength));
            plain.state &= ~(QStyle::State_Selected | QStyle::State_HasFocus);
        }
        if (const QVariant share = index.data(ShareRole); share.isValid()) {
            QRectF bar = QRectF(option.rect).adjusted(8, 3, 0, -3);
            bar.setWidth(bar.width() * std::min(share.toDouble(), 1.0));
            painter->fillRect(
                bar, theme::tint(option.palette, index.data(BarColorRole).value<QColor>(), 0.45F));
        }
        QStyledItemDelegate::paint(painter, plain, index);
    }
};

} // namespace

TableCard::TableCard(const QString& title, const char* name, QAbstractItemModel* model,
                     int sortColumn)
    : Card(title), sorted_(new SortedModel(model, this)), view_(new QTreeView),
      placeholder_(theme::paragraph(theme::Text::Secondary)) {
    model->setParent(this);
    theme::identify(view_, name, title);
    // Connected before the view, which would pass the selection on for a button to act on.
    connect(sorted_, &QAbstractItemModel::rowsAboutToBeRemoved, this,
            [this](const QModelIndex&, int first, int last) {
                if (const int row = view_->currentIndex().row(); row >= first && row <= last) {
                    view_->selectionModel()->clear();
                }
            });
    view_->setModel(sorted_);
    view_->setItemDelegate(new BarDelegate(view_));
    view_->setFrameShape(QFrame::NoFrame);
    view_->setRootIsDecorated(false);
    view_->setUniformRowHeights(true);
    view_->setAllColumnsShowFocus(true);
    view_->setSortingEnabled(true);
    // A page with a wrapped label counts each wish for height as a need.
    view_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
    view_->sortByColumn(sortColumn, Qt::DescendingOrder);
    Settings::remember(view_);

    placeholder_->setAlignment(Qt::AlignCenter);
    (new QVBoxLayout(view_->viewport()))->addWidget(placeholder_);
    header().addStrut(fontMetrics().height() + 14); // As tall as a heading with a button.
    body().addWidget(view_, 1);
    sizeColumns();
    addMenu();
    keepScrollPosition();

    connect(sorted_, &QAbstractItemModel::rowsInserted, this, &TableCard::showPlaceholder);
    connect(sorted_, &QAbstractItemModel::rowsRemoved, this, &TableCard::showPlaceholder);
    connect(view_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &TableCard::selectionChanged);
    connect(view_, &QTreeView::activated, this, [this](const QModelIndex& index) {
        view_->setCurrentIndex(index); // Enter can come on a row that only has the focus.
        Q_EMIT activated();
    });
}

void TableCard::sizeColumns() {
    constexpr int arrow = 22;
    QHeaderView& columns = *view_->header();
    columns.setStretchLastSection(false);
    columns.setSectionsMovable(false);
    columns.setSortIndicatorShown(false);
    columns.setSectionResizeMode(0, QHeaderView::Stretch);
    int width = fontMetrics().horizontalAdvance(QStringLiteral("kworker/3:1")) + 50;
    for (int column = 1; column < columns.count(); ++column) {
        const auto widthOf = [&](int role) {
            return fontMetrics().horizontalAdvance(
                sorted_->sourceModel()->headerData(column, Qt::Horizontal, role).toString());
        };
        columns.resizeSection(column,
                              std::max(widthOf(WidestRole) + 12, widthOf(Qt::DisplayRole) + arrow));
        width += columns.sectionSize(column);
    }
    view_->setMinimumSize(width - body().contentsMargins().left() -
                              body().contentsMargins().right(),
                          fontMetrics().height() * 4);
}

void TableCard::showOnlyIfRoomy(const QList<int>& columns) {
    theme::onRoomChange(view_, [this, columns](bool isRoomy) {
        for (const int column : columns) {
            view_->setColumnHidden(column, !isRoomy);
        }
        sizeColumns();
    });
}

void TableCard::addMenu() {
    view_->setContextMenuPolicy(Qt::ActionsContextMenu);
    view_->addAction(tr("&Copy"), QKeySequence::Copy, this, &TableCard::copy)
        ->setShortcutContext(Qt::WidgetShortcut);
    view_->addAction(tr("&Export…"), this, [this] {
        saveAs(this, view_->objectName(),
               {{tr("Table"), "csv", [this] { return tableText(shown(), u',').toUtf8(); }}});
    });
    auto* sorting = new QMenu(tr("&Sort by"), this);
    for (int column = 0; column < sorted_->columnCount(); ++column) {
        const QString title = sorted_->sourceModel()->headerData(column, Qt::Horizontal).toString();
        sorting->addAction(title, this, [this, column] {
            const bool reverse =
                sorted_->sortColumn() == column && sorted_->sortOrder() == Qt::AscendingOrder;
            view_->sortByColumn(column, reverse ? Qt::DescendingOrder : Qt::AscendingOrder);
        });
    }
    view_->addAction(sorting->menuAction());
}

/// The view goes along with most of the rows in it, wherever others come, go or move. At the top it
/// stays, so that new rows show.
void TableCard::keepScrollPosition() {
    const auto seen = std::make_shared<QList<QPersistentModelIndex>>();
    const auto note = [this, seen] {
        constexpr int rowsTracked = 7;
        seen->clear();
        const int top = view_->verticalScrollBar()->value();
        for (int row = top; top > 0 && row < top + rowsTracked; ++row) {
            seen->append(sorted_->index(row, 0));
        }
    };
    const auto follow = [this, seen] {
        std::vector<int> tops;
        for (int place = 0; place < seen->size(); ++place) {
            if (seen->at(place).isValid()) {
                tops.push_back(seen->at(place).row() - place);
            }
        }
        if (std::ranges::sort(tops); !tops.empty()) {
            view_->doItemsLayout();
            view_->verticalScrollBar()->setValue(tops[tops.size() / 2]);
        }
    };
    connect(sorted_, &SortedModel::rowsAboutToBeInserted, this, note);
    connect(sorted_, &SortedModel::rowsAboutToBeRemoved, this, note);
    connect(sorted_, &SortedModel::layoutAboutToBeChanged, this, note);
    connect(sorted_, &SortedModel::rowsInserted, this, follow);
    connect(sorted_, &SortedModel::rowsRemoved, this, follow);
    connect(sorted_, &SortedModel::layoutChanged, this, follow);
    connect(view_->header(), &QHeaderView::sortIndicatorChanged, view_, &QTreeView::scrollToTop);
}

void TableCard::addSearch(const QString& hint) {
    auto* box = new QLineEdit;
    theme::identify(box, view_->objectName() + QStringLiteral("-search"), hint, hint);
    box->setPlaceholderText(tr("Search"));
    box->setClearButtonEnabled(true);
    box->setMaximumWidth(fontMetrics().averageCharWidth() * 34);
    header().addWidget(box, 4);
    connect(box, &QLineEdit::textChanged, this, [this](const QString& text) {
        sorted_->search(text);
        showPlaceholder();
    });
    const auto enterTable = [this] {
        view_->setFocus();
        view_->setCurrentIndex(sorted_->index(0, 0));
    };
    connect(box, &QLineEdit::returnPressed, this, enterTable);
    new QShortcut(Qt::Key_Down, box, this, enterTable, Qt::WidgetShortcut);
    new QShortcut(Qt::Key_Escape, box, box, &QLineEdit::clear, Qt::WidgetShortcut);
    new QShortcut(QKeySequence::Find, this, box, [box] { box->setFocus(Qt::ShortcutFocusReason); });
}

void TableCard::setPlaceholder(const QString& text) {
    whyEmpty_ = text;
    showPlaceholder();
}

void TableCard::showPlaceholder() {
    const bool allHidden = sorted_->isSearching() && sorted_->sourceModel()->rowCount() > 0;
    placeholder_->setText(
        allHidden ? tr("Nothing matches. Change the search, or clear it with Esc.") : whyEmpty_);
    placeholder_->setVisible(sorted_->rowCount() == 0);
    view_->setAccessibleDescription(sorted_->rowCount() == 0 ? placeholder_->text() : QString());
}

int TableCard::selectedRow() const {
    return sorted_->mapToSource(view_->selectionModel()->selectedRows().value(0)).row();
}

void TableCard::selectRow(int row) {
    const QModelIndex index = sorted_->mapFromSource(sorted_->sourceModel()->index(row, 0));
    view_->setCurrentIndex(index);
    view_->scrollTo(index);
}

void TableCard::clearSelection() {
    view_->selectionModel()->clear();
}

const QAbstractItemModel& TableCard::shown() const {
    return *sorted_;
}

std::vector<int> TableCard::shownRows() const {
    std::vector<int> rows(static_cast<std::size_t>(sorted_->rowCount()));
    std::ranges::generate(rows, [this, row = 0]() mutable {
        return sorted_->mapToSource(sorted_->index(row++, 0)).row();
    });
    return rows;
}

void TableCard::copy() const {
    QGuiApplication::clipboard()->setText(
        tableText(*sorted_, u'\t', view_->selectionModel()->selectedRows()));
}

} // namespace coreshield
