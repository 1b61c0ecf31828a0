#include "model/protect_options.h"

#include "base/error.h"
#include "base/fields.h"
#include "base/rows.h"
#include "base/text.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <set>

namespace coreshield {

bool has(const ProtectOptions& options, ProtectOption option) {
    return contains(options, option);
}

std::vector<std::string> optionNames(const ProtectOptions& options) {
    std::vector<std::string> names;
    names.reserve(options.size());
    for (const ProtectOption option : options) {
        names.emplace_back(nameOf(option));
    }
    return names;
}

ProtectOptions parseOptions(const std::vector<std::string>& names) {
    std::set<ProtectOption> options;
    for (const std::string& name : names) {
        std::string word = lowerCase(trimmed(name));
        std::ranges::replace(word, '_', '-');
        const auto option = enumNamed<ProtectOption>(word);
        if (!option) {
            throw Error(ErrorKind::InvalidArgument, "There is no option \"{}\". Choose from {}.",
                        printable(name, 40), fmt::join(namesOf(ProtectOption{}), ", "));
        }
        options.insert(*option);
    }
    return {options.begin(), options.end()};
}

} // namespace coreshield
