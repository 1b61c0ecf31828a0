#pragma once

#include "gui/widgets/card.h"

class QAbstractItemModel;
class QTreeView;

namespace coreshield {

class SortedModel;

/// A sortable table of a RowModel, with a text for when it is empty. Its context menu, which the
/// Menu key opens too, copies, exports and sorts.
class TableCard : public Card {
    Q_OBJECT

public:
    /// The view gets `name`. A `sortColumn` of -1 keeps the model's order.
    TableCard(const QString& title, const char* name, QAbstractItemModel* model, int sortColumn);

    /// Puts a search box, which Ctrl+F reaches, beside the heading.
    void addSearch(const QString& hint);
    void showOnlyIfRoomy(const QList<int>& columns);
    void setPlaceholder(const QString& text);
    /// In the model's own numbering; -1 if none.
    int selectedRow() const;
    void selectRow(int row);
    void clearSelection();
    /// The rows as they are sorted and searched.
    const QAbstractItemModel& shown() const;
    std::vector<int> shownRows() const;
    /// The selected row, or else all.
    void copy() const;

Q_SIGNALS:
    void selectionChanged();
    /// By a double click, or Enter.
    void activated();

private:
    void sizeColumns();
    void addMenu();
    void keepScrollPosition();
    void showPlaceholder();

    SortedModel* sorted_;
    QTreeView* view_;
    QLabel* placeholder_;
    QString whyEmpty_;
};

} // namespace coreshield
