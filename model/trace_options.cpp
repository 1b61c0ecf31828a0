#include "model/trace_options.h"

#include "base/error.h"
#include "base/text.h"

#include <algorithm>
#include <array>

namespace coreshield {
namespace {

using TracePart = std::pair<std::string_view, bool TraceOptions::*>;

constexpr std::array traceParts{
    TracePart("interruptions", &TraceOptions::interruptions),
    TracePart("starts", &TraceOptions::starts), TracePart("vms", &TraceOptions::vms),
    TracePart("stacks", &TraceOptions::stacks), TracePart("admission", &TraceOptions::admission)};

} // namespace

TraceOptions TraceOptions::of(std::uint64_t thresholdNs, const std::vector<std::string>& parts) {
    TraceOptions options{.thresholdNs = thresholdNs, .interruptions = false};
    for (const std::string& name : parts) {
        const auto* part = std::ranges::find(traceParts, name, &TracePart::first);
        if (part == traceParts.end()) {
            throw Error(ErrorKind::InvalidArgument,
                        "A trace has no part \"{}\". It has interruptions, starts, vms, stacks and "
                        "admission.",
                        printable(name, 40));
        }
        options.*part->second = true;
    }
    return options;
}

std::vector<std::string> TraceOptions::parts() const {
    std::vector<std::string> names;
    for (const auto& [name, isWanted] : traceParts) {
        if (this->*isWanted) {
            names.emplace_back(name);
        }
    }
    return names;
}

} // namespace coreshield
