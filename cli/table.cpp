#include "cli/table.h"

#include "base/text.h"
#include "cli/console.h"
#include <span>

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

Table Table::ofFigures(std::vector<std::vector<std::string>> rows) {
    for (std::string& heading : std::span(rows.at(0)).subspan(1)) {
        heading.insert(0, ">");
    }
    Table table(rows[0]);
    for (auto& row : std::span(rows).subspan(1)) {
        table.add(std::move(row));
    }
    return table;
}

std::string wrapped(std::string_view text) {
    constexpr std::size_t width = 78;
    std::string lines;
    std::size_t lineStart = 0;
    for (const std::string_view word : split(text)) {
        if (lines.size() - lineStart + word.size() > width) {
            lines.back() = '\n';
            lineStart = lines.size();
        }
        lines.append(word).push_back(' ');
    }
    return std::string(trimmed(lines));
}

} // namespace coreshield
