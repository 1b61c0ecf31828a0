#include "common/rule.h"

#include "common/error.h"
#include "common/text.h"

#include <fmt/format.h>

namespace coreshield {

std::string Rule::describe() const {
    if (kind == Kind::Protect) {
        return fmt::format("protect {}{}{}", cpus.label(), options.empty() ? "" : ", with ",
                           fmt::join(options, ", "));
    }
    return fmt::format("admit {}{}, run by {}, to {}",
                       thread.empty() ? "" : fmt::format("the threads \"{}\" of ", thread),
                       executable, user, cpus.label());
}

void Rule::requirePlainText() const {
    for (const std::string& text : {user, executable, thread}) {
        if (printable(text, text.size()) != text) {
            throw Error(ErrorKind::InvalidArgument,
                        fmt::format("\"{}\" is not plain text.", printable(text)));
        }
    }
}

bool Rule::isSame(const Rule& other) const {
    return std::tie(kind, cpus, options, user, executable, thread) ==
           std::tie(other.kind, other.cpus, other.options, other.user, other.executable,
                    other.thread);
}

bool Rule::overlaps(const Rule& other) const {
    const bool sameSubject = kind == Kind::Protect
                                 ? cpus.intersects(other.cpus)
                                 : std::tie(user, executable, thread) ==
                                       std::tie(other.user, other.executable, other.thread);
    return kind == other.kind && sameSubject && !isSame(other);
}

} // namespace coreshield
