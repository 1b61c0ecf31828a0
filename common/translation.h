// Words that the command line and the window share. Only the window installs a translator.
#pragma once

#include <initializer_list>
#include <string>

/// Marks a literal for lupdate, where it is translated later than it is written.
#define CORE_SHIELD_TEXT(context, text) text

namespace coreshield {

using Translator = std::string (*)(const char* context, const char* text);

/// Call before a second thread starts.
void setTranslator(Translator translator);
/// lupdate knows this function by its name.
std::string translate(const char* context, const char* text);
/// Replaces %1 to %9, in one pass.
std::string fill(const std::string& pattern, std::initializer_list<std::string> values);

} // namespace coreshield
