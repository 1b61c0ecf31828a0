#pragma once

#include "gui/widgets/card.h"

class QAbstractItemModel;
class QLabel;
class QSortFilterProxyModel;
class QTreeView;

namespace coreshield {

/// A sortable table of a RowModel, with a text for when it is empty.
class TableCard : public Card {
    Q_OBJECT

public:
    /// `widest` has a sample for each column but the first, which takes the room that is left.
    /// Widths that followed the content would make a live table jitter.
    TableCard(const QString& title, QAbstractItemModel* model, const QStringList& widest,
              int sortColumn, QWidget* parent = nullptr);

    void setPlaceholder(const QString& text);
    /// In the model's own numbering; -1 if none.
    int selectedRow() const;

Q_SIGNALS:
    void selectionChanged();
    void activated();

private:
    QSortFilterProxyModel* sorted_;
    QTreeView* view_;
    QLabel* placeholder_;
};

} // namespace coreshield
