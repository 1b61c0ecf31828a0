// What the shells' completions and the manual page know of the commands. It comes from the parser's
// own tables, so it cannot fall behind them.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace coreshield {

/// Empty unless `arguments` are one of these, which --help does not list:
///
/// `--print-roff` gives the manual page's section on the commands.
///
/// `--complete WORD…` gives what may stand for the last word. Its first line is "files", "folders",
/// "pids", "users", "programs", "command N" for a command that begins at the Nth word, or "words".
/// Each of those follows on a line, with a colon and its meaning.
std::optional<std::string> selfDescription(const CLI::App& program,
                                           const std::vector<std::string>& arguments);

} // namespace coreshield
