#pragma once

#include "common/files.h"

#include <QString>
#include <vector>

namespace coreshield {

/// Splits a typed command as a shell would, with quotes, ~, variables and NAME=value before it.
/// Throws if it is empty, needs a shell, or names no program.
std::vector<std::string> splitCommand(const QString& line);
/// `word` as splitCommand() takes it.
QString quotedWord(const QString& word);
/// Throws if there is no such program.
Path findProgram(const std::string& name);

} // namespace coreshield
