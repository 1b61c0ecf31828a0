#include "common/rule.h"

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

bool Rule::isSame(const Rule& other) const {
    return std::tie(kind, cpus, options, user, executable, thread) ==
           std::tie(other.kind, other.cpus, other.options, other.user, other.executable,
                    other.thread);
}

} // namespace coreshield
