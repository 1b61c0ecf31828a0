#pragma once

#include "base/files.h"

#include <QString>
#include <vector>

namespace coreshield {

struct Command {
    /// Splits a typed line as a shell would, with quotes, ~, variables and NAME=value before it.
    /// Throws if it is empty, needs a shell, or names no program.
    static Command parse(const QString& line);

    QString name; // The program's, without its folder.
    std::vector<std::string> words;
};

/// `word` as Command::parse() takes it.
QString quotedWord(const QString& word);
/// Throws if there is no such program.
Path findProgram(const std::string& name);

} // namespace coreshield
