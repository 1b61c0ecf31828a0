#pragma once

#include "base/files.h"
#include "base/text.h"

#include <unistd.h>

namespace coreshield {

/// The file that execvp would take for `name`.
inline std::optional<Path> findCommand(const std::string& name) {
    std::vector<Path> places{name};
    if (name.find('/') == std::string::npos) {
        const char* variable = secure_getenv("PATH");
        const std::string folders =
            ":" + std::string(variable != nullptr ? variable : "/bin:/usr/bin") + ":";
        places.clear();
        for (const auto folder : split(folders, ":")) {
            places.push_back(Path(folder) / name);
        }
        if (folders.find("::") != std::string::npos) { // An empty entry is the current folder.
            places.emplace_back(name);
        }
    }
    for (const Path& place : places) {
        if (!name.empty() && access(place.c_str(), F_OK) == 0) {
            return place;
        }
    }
    return std::nullopt;
}

} // namespace coreshield
