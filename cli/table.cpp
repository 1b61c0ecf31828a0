#include "cli/table.h"

#include "cli/console.h"

#include <algorithm>

namespace coreshield {
namespace {

std::size_t characters(const std::string& text) {
    return static_cast<std::size_t>(
        std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; }));
}

} // namespace

Table::Table(const std::vector<std::string>& headings) : rows_(1) {
    for (const auto& heading : headings) {
        toTheRight_.push_back(heading.starts_with('>'));
        rows_[0].push_back(heading.substr(toTheRight_.back() ? 1 : 0));
    }
}

void Table::print(const char* indent, std::FILE* stream) const {
    std::vector<std::size_t> widths(toTheRight_.size());
    for (const auto& row : rows_) {
        for (std::size_t column = 0; column < widths.size(); ++column) {
            widths[column] = std::max(widths[column], characters(row.at(column)));
        }
    }
    for (const auto& row : rows_) {
        std::string line = indent;
        for (std::size_t column = 0; column < widths.size(); ++column) {
            const std::string padding(widths[column] - characters(row[column]), ' ');
            line += (toTheRight_[column] ? padding + row[column] : row[column] + padding) + "  ";
        }
        console::print(stream, "{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
    }
}

} // namespace coreshield
