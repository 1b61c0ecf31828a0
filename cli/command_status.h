// How a command ended, as a shell reports it.
#pragma once

#include "base/text.h"
#include "cli/commands.h"
#include "client/child_process.h"
#include "client/search_path.h"

namespace coreshield {

inline constexpr int exitCannotRun = 126;
inline constexpr int exitNotFound = 127;

/// Says why it could not be started.
inline int reportFailureToStart(const Error& error) {
    warn(error.what());
    return error.systemCode() == ENOENT ? exitNotFound : exitCannotRun;
}

/// Says so if it is not. Ask before a password is needed.
inline bool isCommandFound(const std::string& name) {
    const bool isFound = findCommand(name).has_value();
    if (!isFound) {
        warn(fmt::format("{}: command not found.", printable(name)));
    }
    return isFound;
}

} // namespace coreshield
