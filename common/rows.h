// Adding up tables whose rows have an identity.
#pragma once

#include <algorithm>
#include <vector>

namespace coreshield {

template <class Row>
void appendRows(std::vector<Row>& rows, const std::vector<Row>& more) {
    rows.insert(rows.end(), more.begin(), more.end());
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
