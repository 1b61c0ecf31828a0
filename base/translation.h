// Words that the command line and the window share. Only the window installs a language.
#pragma once

#include <initializer_list>
#include <string>

/// Marks a literal for lupdate, where it is translated later than it is written.
#define CORE_SHIELD_TEXT(context, text) text

namespace coreshield {

struct Language {
    std::string (*translate)(const char* context, const char* text) = nullptr;
    std::string decimalMark = ".";
    std::string groupMark = ",";
};

/// Change it only before a second thread starts.
Language& language();
/// lupdate knows this function by its name.
std::string translate(const char* context, const char* text);
/// Replaces %1 to %9, in one pass.
std::string fillAll(const std::string& pattern, std::initializer_list<std::string> values);

/// Takes text and whole numbers.
std::string filled(const std::string& pattern, const auto&... values) {
    const auto textOf = []<class Value>(const Value& value) {
        if constexpr (std::is_integral_v<Value>) {
            return std::to_string(value);
        } else {
            return std::string(value);
        }
    };
    return fillAll(pattern, {textOf(values)...});
}

} // namespace coreshield
