// Taking the kernel's text apart, and putting figures and names into words.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace coreshield {

inline constexpr std::string_view whitespace = " \t\r\n";

/// The non-empty runs between any of the separators.
std::vector<std::string_view> split(std::string_view text,
                                    std::string_view separators = whitespace);
/// What stands before the first `separator`, and what follows it if there is one.
std::pair<std::string_view, std::optional<std::string_view>> cut(std::string_view text,
                                                                 char separator);
/// The rest of the first line that starts with `prefix`; empty if none does.
std::string_view lineAfter(std::string_view text, std::string_view prefix);
std::string_view trimmed(std::string_view text);
std::string lowerCase(std::string_view text);
bool isDecimal(std::string_view text);

/// Empty unless all of `text` is a decimal number that fits.
template <class Number>
std::optional<Number> toNumber(std::string_view text) {
    Number value{};
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
    return failure == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

/// Makes bytes that a stranger chose safe for D-Bus, JSON, logs and terminals. Invalid UTF-8,
/// control characters and text-direction marks become \xNN. Input past `maxBytes` becomes "…".
std::string printable(std::string_view bytes, std::size_t maxBytes = 512);

/// One cell of a table, quoted if need be. What a spreadsheet would take for a formula gets an
/// apostrophe before it.
std::string tableCell(std::string_view text, char separator = ',');

/// "850 ns", "12.3 µs", "1.20 s"
std::string formatDuration(std::uint64_t ns);
/// "100 ns", "1 µs", "10 ms": for an axis.
std::string formatRoundDuration(double ns);
/// "1,234,567"
std::string formatCount(std::uint64_t count);
/// "0.4", "1,235". Never rounds down to 0.
std::string formatRate(double perSecond);
/// "99.97%". Never rounds a share up to 100% or down to 0%.
std::string formatShare(double share);

} // namespace coreshield
