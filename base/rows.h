// Searching, joining and adding up tables.
#pragma once

#include <algorithm>
#include <vector>

namespace coreshield {

/// As std::ranges::contains of C++23.
template <class Key = std::identity>
bool contains(const auto& rows, const auto& value, Key key = {}) {
    return std::ranges::find(rows, value, key) != std::ranges::end(rows);
}

template <class Row>
void append(std::vector<Row>& rows, std::vector<Row> more) {
    std::ranges::move(more, std::back_inserter(rows));
}

/// Each row absorbs the later ones of its identity. The costliest then comes first.
template <class Row>
void mergeRows(std::vector<Row>& rows, const auto& identity, const auto& cost, const auto& absorb) {
    std::ranges::stable_sort(rows, std::less{}, identity);
    std::vector<Row> merged;
    for (Row& row : rows) {
        if (!merged.empty() && identity(merged.back()) == identity(row)) {
            absorb(merged.back(), row);
        } else {
            merged.push_back(std::move(row));
        }
    }
    std::ranges::stable_sort(merged, std::greater{}, cost);
    rows = std::move(merged);
}

} // namespace coreshield
