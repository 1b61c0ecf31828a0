#pragma once

#include <cstdio>
#include <string>
#include <vector>

namespace coreshield {

/// A paragraph, in lines that fit a terminal.
std::string wrapped(std::string_view text);

/// Text in columns.
class Table {
public:
    /// A heading that starts with '>' aligns its column to the right.
    explicit Table(const std::vector<std::string>& headings);

    /// From rows whose first has the headings, and whose first column has the labels.
    static Table ofFigures(std::vector<std::vector<std::string>> rows);

    void add(std::vector<std::string> cells) { rows_.push_back(std::move(cells)); }
    void print(const char* indent = "", std::FILE* stream = stdout) const;

private:
    std::vector<bool> toTheRight_;
    std::vector<std::vector<std::string>> rows_;
};

} // namespace coreshield
