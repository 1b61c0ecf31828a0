#pragma once

#include "gui/models/row_model.h"

#include <QSortFilterProxyModel>

namespace coreshield {

/// A RowModel, sorted and searched.
class SortedModel : public QSortFilterProxyModel {
public:
    SortedModel(QAbstractItemModel* source, QObject* parent) : QSortFilterProxyModel(parent) {
        setSourceModel(source);
        setSortRole(SortRole);
        setSortCaseSensitivity(Qt::CaseInsensitive);
    }

    /// Keeps the rows that have each of the words somewhere, in any letter case.
    void search(const QString& text) {
        words_ = text.simplified().split(u' ', Qt::SkipEmptyParts);
        setFilterFixedString(text); // Only so that the rows are filtered anew.
    }

    bool isSearching() const { return !words_.isEmpty(); }

    /// Marks the sorted column in its heading. The style's own arrow would cover a right-aligned
    /// one.
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
        QVariant heading = sourceModel()->headerData(section, orientation, role);
        if (role != Qt::DisplayRole || orientation != Qt::Horizontal || section != sortColumn()) {
            return heading;
        }
        return heading.toString() + (sortOrder() == Qt::AscendingOrder ? " ▴" : " ▾");
    }

    void sort(int column, Qt::SortOrder order) override {
        QSortFilterProxyModel::sort(column, order);
        Q_EMIT headerDataChanged(Qt::Horizontal, 0, columnCount() - 1);
    }

protected:
    bool filterAcceptsRow(int row, const QModelIndex& /*parent*/) const override {
        QString text;
        for (int column = 0; isSearching() && column < sourceModel()->columnCount(); ++column) {
            const QModelIndex cell = sourceModel()->index(row, column);
            text += cell.data().toString() + u'\n' + cell.data(SearchRole).toString() + u'\n';
        }
        return std::ranges::all_of(
            words_, [&](const QString& word) { return text.contains(word, Qt::CaseInsensitive); });
    }

private:
    QStringList words_;
};

} // namespace coreshield
