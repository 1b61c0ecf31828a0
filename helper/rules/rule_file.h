// The text of the rules file. An edit changes one rule's lines, and keeps all else as it is.
#pragma once

#include "model/rule.h"

namespace coreshield {

inline constexpr std::size_t maxRules = 256;

/// Throws an error that starts with the line, as in "line 4: …". Text with nothing but comments
/// holds no rules.
std::vector<Rule> parseRules(std::string_view text);
/// "cron" becomes "cron.service". Throws if no unit or container can have its name.
Rule withNamesCompleted(Rule rule);
/// Throws if no file could hold `rule`. Whether this machine can apply it is another matter.
void requireWellFormed(const Rule& rule);

/// Both throw if `text` is broken. A rule that is there already is not added again.
std::string withRule(std::string_view text, const Rule& rule);
std::string withoutRule(std::string_view text, const Rule& rule);

} // namespace coreshield
