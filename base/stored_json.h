// Files that hold one record as JSON, with a "version" key.
#pragma once

#include "base/atomic_file.h"
#include "base/json.h"
#include "base/text.h"

namespace coreshield {

template <Record T>
void saveVersioned(const Path& file, unsigned version, const T& value) {
    Json document{{"version", version}};
    document.update(toJson(value));
    replaceFile(file, document.dump() + "\n");
}

/// An absent file gives a default T. Throws, and leaves the file alone, if it cannot be understood.
template <Record T>
T loadVersioned(const Path& file, unsigned newestVersion) {
    T value;
    if (!std::filesystem::exists(file)) {
        return value;
    }
    const std::string text = readFile(file);
    unsigned version = 0;
    try {
        const Json document = Json::parse(text);
        fromJson(document.at("version"), version);
        if (version <= newestVersion) {
            fromJson(document, value);
            return value;
        }
    } catch (const std::exception& exception) {
        throw Error(ErrorKind::Failed, "{} is damaged ({}).", file.native(),
                    printable(exception.what(), 160));
    }
    throw Error(ErrorKind::Unsupported,
                "{} has format version {}, from a newer Core Shield; this one reads up "
                "to version {}.",
                file.native(), version, newestVersion);
}

} // namespace coreshield
