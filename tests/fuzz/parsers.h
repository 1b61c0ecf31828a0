// The project's parsers, each behind one function that takes any bytes.
#pragma once

#include "base/error.h"

#include <optional>
#include <source_location>
#include <span>
#include <string>
#include <vector>

namespace coreshield::fuzz {

struct Parser {
    const char* name;
    /// It may throw an Error, which is how bad input is refused. Anything else is a finding.
    void (*read)(std::string_view input);
    /// Good inputs to start from.
    std::vector<std::string> (*seeds)();
};

extern const Parser cpuLists, commandLine, proc, rules, campaigns, journal, recordingFiles,
    recordingMessages;

std::span<const Parser* const> allParsers();
/// Whether `input` was accepted. A refusal must be fit to show.
bool feed(const Parser& parser, std::string_view input);
/// What `read` returns, unless it throws an Error.
auto unlessRefused(const auto& read) -> std::optional<decltype(read())> {
    try {
        return read();
    } catch (const Error&) {
        return std::nullopt;
    }
}
/// Aborts unless it `holds`.
void require(bool holds, std::source_location where = std::source_location::current());
/// The path of a file in memory that holds `content`, until the next call.
std::string fileWith(std::string_view content);

} // namespace coreshield::fuzz
