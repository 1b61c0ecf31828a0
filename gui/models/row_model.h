#pragma once

#include "gui/style/format.h"

#include <QAbstractTableModel>
#include <map>

namespace coreshield {

enum Role {
    SortRole = Qt::UserRole,
    ShareRole,  // 0 to 1: draws a bar in the cell.
    SearchRole, // Text that a search finds, though it is not shown.
    BarColorRole,
    WidestRole, // Of a heading.
    ExportRole,
};

struct Column {
    QString title;
    QString explanation;
    bool numeric = false;
    /// Sets the width; the first column takes what is left. Widths that followed the content would
    /// make a live table jitter.
    QString widest;
    QString exportTitle; // If the exported values have a unit.
};

struct Cell {
    QString text;
    QVariant value; // To sort by and to export, if not the text.
    QVariant order; // To sort by, if not that.
};

inline Cell countCell(qulonglong count) {
    return {tableCountText(count), count};
}

inline Cell durationCell(qulonglong ns) {
    return {durationText(ns), ns};
}

/// A live table. Rows are updated in place and never reset, so a view keeps its selection and its
/// scroll position.
template <class Row, class Key>
class RowModel : public QAbstractTableModel {
public:
    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(rows_.size());
    }

    int columnCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(columns_.size());
    }

    QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
        if (orientation != Qt::Horizontal || section < 0 || section >= columns_.size()) {
            return {};
        }
        const Column& column = columns_[section];
        switch (role) {
        case Qt::DisplayRole:
            return column.title;
        case Qt::ToolTipRole:
            return column.explanation;
        case ExportRole:
            return column.exportTitle.isEmpty() ? column.title : column.exportTitle;
        case WidestRole:
            return column.widest;
        default:
            return role == Qt::TextAlignmentRole ? alignment(section) : QVariant();
        }
    }

    QVariant data(const QModelIndex& index, int role) const override {
        if (!index.isValid()) {
            return {};
        }
        const Row& row = rowAt(index.row());
        switch (role) {
        case Qt::TextAlignmentRole:
            return alignment(index.column());
        case Qt::DisplayRole:
            return cell(row, index.column()).text;
        case SortRole:
        case ExportRole: {
            const Cell content = cell(row, index.column());
            if (role == SortRole && content.order.isValid()) {
                return content.order;
            }
            return content.value.isValid() ? content.value : content.text;
        }
        default:
            return extra(row, index.column(), role);
        }
    }

    const Row& rowAt(int row) const { return rows_.at(static_cast<std::size_t>(row)); }
    /// Null for -1, which a table gives if nothing is selected.
    const Row* rowOrNull(int row) const { return row >= 0 ? &rowAt(row) : nullptr; }

    void show(const std::vector<Row>& wanted) {
        std::map<Key, Row> pending;
        for (const Row& row : wanted) {
            pending.insert_or_assign(keyOf(row), row);
        }
        for (int position = rowCount({}) - 1; position >= 0; --position) {
            const auto row = rows_.begin() + position;
            if (auto update = pending.extract(keyOf(*row))) {
                *row = std::move(update.mapped());
            } else {
                beginRemoveRows({}, position, position);
                rows_.erase(row);
                endRemoveRows();
            }
        }
        if (!rows_.empty()) {
            Q_EMIT dataChanged(index(0, 0), index(rowCount({}) - 1, columnCount({}) - 1));
        }
        if (!pending.empty()) {
            beginInsertRows({}, rowCount({}), rowCount({}) + static_cast<int>(pending.size()) - 1);
            for (auto& each : pending) {
                rows_.push_back(std::move(each.second));
            }
            endInsertRows();
        }
    }

protected:
    explicit RowModel(QList<Column> columns) : columns_(std::move(columns)) {}

    virtual Key keyOf(const Row& row) const = 0;
    virtual Cell cell(const Row& row, int column) const = 0;
    /// For tooltips and bars.
    virtual QVariant extra(const Row& /*row*/, int /*column*/, int /*role*/) const { return {}; }

private:
    QVariant alignment(int column) const {
        return (Qt::AlignVCenter | (columns_[column].numeric ? Qt::AlignRight : Qt::AlignLeft))
            .toInt();
    }

    QList<Column> columns_;
    std::vector<Row> rows_;
};

} // namespace coreshield
