#include "model/rule.h"

#include "base/error.h"
#include "base/text.h"

#include <fmt/ranges.h>

namespace coreshield {
namespace {

auto subjectOf(const Rule& rule) {
    return std::tie(rule.user, rule.executable, rule.thread, rule.unit, rule.container, rule.vm);
}

} // namespace

std::string Rule::describe() const {
    if (kind == Kind::Protect) {
        return fmt::format("protect {}{}{}", cpus.label(), options.empty() ? "" : ", with ",
                           fmt::join(options, ", "));
    }
    const std::string whole = tenant() ? tenant()->label() : "";
    return fmt::format("admit {}{}{}{}{} to {}{}",
                       thread.empty() ? "" : fmt::format("the threads \"{}\" of ", thread),
                       executable, executable.empty() || whole.empty() ? "" : " in ", whole,
                       user.empty() ? "" : fmt::format(", run by {},", user), cpus.label(),
                       whileRunning ? ", protected while it runs" : "");
}

std::optional<WorkloadName> Rule::tenant() const {
    for (const WorkloadName& each : {WorkloadName{WorkloadName::Kind::Unit, unit},
                                     WorkloadName{WorkloadName::Kind::Container, container},
                                     WorkloadName{WorkloadName::Kind::Vm, vm}}) {
        if (!each.name.empty()) {
            return each;
        }
    }
    return std::nullopt;
}

void Rule::requirePlainText() const {
    for (const std::string& text : {user, executable, thread, unit, container, vm}) {
        if (printable(text, text.size()) != text) {
            throw Error(ErrorKind::InvalidArgument, "\"{}\" is not plain text.", printable(text));
        }
    }
}

bool Rule::isSame(const Rule& other) const {
    return std::tie(kind, cpus, options, whileRunning) ==
               std::tie(other.kind, other.cpus, other.options, other.whileRunning) &&
           subjectOf(*this) == subjectOf(other);
}

bool Rule::overlaps(const Rule& other) const {
    const bool sameSubject =
        kind == Kind::Protect ? cpus.intersects(other.cpus) : subjectOf(*this) == subjectOf(other);
    return kind == other.kind && sameSubject && !isSame(other);
}

} // namespace coreshield
