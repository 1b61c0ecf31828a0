#include "base/text.h"

#include "base/translation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <fmt/format.h>
#include <locale>

namespace coreshield {
namespace {

bool isHarmless(char32_t code) {
    const auto within = [code](char32_t low, char32_t high) { return low <= code && code <= high; };
    const bool control = code < 0x20 || within(0x7f, 0x9f) || within(0x2028, 0x2029);
    const bool direction =
        code == 0x61c || within(0x200e, 0x200f) || within(0x202a, 0x202e) || within(0x2066, 0x2069);
    // sd-bus refuses to send a string with a non-character.
    const bool invalid = within(0xd800, 0xdfff) || within(0xfdd0, 0xfdef) ||
                         (code & 0xfffe) == 0xfffe || code > 0x10ffff;
    return !control && !direction && !invalid;
}

/// The length of the character that `bytes` starts with, or 0 if it must be escaped.
std::size_t harmlessLength(std::string_view bytes) {
    using Utf8 = std::codecvt<char32_t, char8_t, std::mbstate_t>;
    static const auto& utf8 = std::use_facet<Utf8>(std::locale::classic());
    const auto* first = reinterpret_cast<const char8_t*>(bytes.data());
    const char8_t* next = first;
    std::mbstate_t state{};
    char32_t code = 0;
    char32_t* end = nullptr;
    utf8.in(state, first, first + bytes.size(), next, &code, &code + 1, end);
    return isHarmless(code) ? static_cast<std::size_t>(next - first) : 0;
}

std::string decimal(double value, int places) {
    std::string digits = fmt::format("{:.{}f}", value, places);
    const auto point = digits.find('.');
    return point != std::string::npos ? digits.replace(point, 1, language().decimalMark) : digits;
}

} // namespace

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
    std::vector<std::string_view> runs;
    auto start = text.find_first_not_of(separators);
    while (start != std::string_view::npos) {
        const auto end = separators.size() == 1 ? text.find(separators.front(), start)
                                                : text.find_first_of(separators, start);
        runs.push_back(text.substr(start, end - start));
        start = text.find_first_not_of(separators, end);
    }
    return runs;
}

std::pair<std::string_view, std::optional<std::string_view>> cut(std::string_view text,
                                                                 char separator) {
    const auto at = text.find(separator);
    if (at == std::string_view::npos) {
        return {text, std::nullopt};
    }
    return {text.substr(0, at), text.substr(at + 1)};
}

std::string_view lineAfter(std::string_view text, std::string_view prefix) {
    for (const auto line : split(text, "\n")) {
        if (line.starts_with(prefix)) {
            return line.substr(prefix.size());
        }
    }
    return {};
}

std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(whitespace), text.size()));
    return text.substr(0, text.find_last_not_of(whitespace) + 1);
}

std::string lowerCase(std::string_view text) {
    std::string lower(text);
    for (char& each : lower) {
        each = each >= 'A' && each <= 'Z' ? static_cast<char>(each - 'A' + 'a') : each;
    }
    return lower;
}

bool isDecimal(std::string_view text) {
    return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string printable(std::string_view bytes, std::size_t maxBytes) {
    std::string text;
    for (auto rest = bytes.substr(0, maxBytes); !rest.empty();) {
        const auto length = harmlessLength(rest);
        if (length > 0) {
            text += rest.substr(0, length);
        } else {
            text += fmt::format("\\x{:02x}", static_cast<unsigned char>(rest.front()));
        }
        rest.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return bytes.size() > maxBytes ? text + "…" : text;
}

std::string tableCell(std::string_view text, char separator) {
    std::string cell = trimmed(text).find_first_of("=+-@") == 0 ? "'" : "";
    for (const char each : text) {
        cell.append(each == '"' ? 2 : 1, each);
    }
    // Where the decimal mark is a comma, a spreadsheet splits at semicolons.
    const bool plain = cell.find_first_of(std::string("\";\r\n") + separator) == std::string::npos;
    return plain ? cell : '"' + cell + '"';
}

std::string formatDuration(std::uint64_t ns) {
    if (ns < 1000) {
        return fmt::format("{} ns", ns);
    }
    constexpr std::array units{"µs", "ms", "s"};
    auto value = static_cast<double>(ns) / 1000;
    std::size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < units.size(); ++unit) {
        value /= 1000;
    }
    const int decimals = (value < 9.995 ? 1 : 0) + (value < 99.95 ? 1 : 0);
    return decimal(value, decimals) + ' ' + units.at(unit);
}

std::string formatRoundDuration(double ns) {
    constexpr std::array units{"ns", "µs", "ms", "s"};
    std::size_t unit = 0;
    for (; ns >= 999.5 && unit + 1 < units.size(); ++unit) {
        ns /= 1000;
    }
    return decimal(ns, 0) + ' ' + units.at(unit);
}

std::string formatCount(std::uint64_t count) {
    std::string digits = std::to_string(count);
    for (auto end = digits.size(); end > 3; end -= 3) {
        digits.insert(end - 3, language().groupMark);
    }
    return digits;
}

std::string formatRate(double perSecond) {
    if (perSecond > 0 && perSecond <= 0.05) {
        return '<' + decimal(0.1, 1);
    }
    return perSecond > 0 && perSecond < 9.95
               ? decimal(perSecond, 1)
               : formatCount(static_cast<std::uint64_t>(std::llround(perSecond)));
}

std::string formatShare(double share) {
    if (share > 0 && share < 0.0001) {
        return '<' + decimal(0.01, 2) + '%';
    }
    return decimal(share < 1 ? std::min(share * 100, 99.99) : 100.0, 2) + '%';
}

} // namespace coreshield
