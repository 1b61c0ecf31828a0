#include "base/translation.h"

namespace coreshield {

Language& language() {
    static Language current;
    return current;
}

std::string translate(const char* context, const char* text) {
    return language().translate != nullptr ? language().translate(context, text) : text;
}

std::string fillAll(const std::string& pattern, std::initializer_list<std::string> values) {
    std::string text;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
        const auto index = static_cast<std::size_t>(pattern[at + 1] - '1');
        if (pattern[at] == '%' && index < values.size()) {
            text += std::data(values)[index];
            ++at;
        } else {
            text += pattern[at];
        }
    }
    return text;
}

} // namespace coreshield
