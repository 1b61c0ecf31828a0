#include "model/trace_formatter.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/translation.h"

#include <fmt/chrono.h>

namespace coreshield {

std::string TraceFormatter::moment(std::uint64_t momentNs) const {
    const std::uint64_t us = unixNs(momentNs) / 1000;
    return fmt::format("{:%H:%M:%S}{}{:06}", localTime(us / 1'000'000), language().decimalMark,
                       us % 1'000'000);
}

std::string TraceFormatter::heading(const Interruption& record) const {
    return filled(translate("causes", "%1 at %2 on CPU %3"), formatDuration(record.lengthNs),
                  moment(record.startNs), record.cpu);
}

std::string TraceFormatter::details(const Actor& actor) const {
    if (actor.pid == 0) {
        return {};
    }
    std::string text = actor.tid == actor.pid
                           ? filled(translate("causes", "PID %1"), actor.pid)
                           : filled(translate("causes", "PID %1, thread %2"), actor.pid, actor.tid);
    for (const std::string& part : {actor.schedulingText(), actor.uid ? user(*actor.uid) : "",
                                    actor.executable, unitText(actor.unit)}) {
        text += part.empty() ? "" : ", " + part;
    }
    return text;
}

std::string TraceFormatter::segment(const Segment& segment) const {
    const std::string more = segment.actor ? details(*segment.actor) : "";
    return more.empty() ? culpritOf(segment) : fmt::format("{} ({})", culpritOf(segment), more);
}

std::string unitText(const std::string& unit) {
    constexpr std::size_t idDigits = 64;
    constexpr std::size_t digitsShown = 12; // As the runtimes list it.
    constexpr std::array runtimes{std::pair("docker-", "Docker "), std::pair("libpod-", "Podman "),
                                  std::pair("crio-", "CRI-O "),
                                  std::pair("cri-containerd-", "containerd "), std::pair("", "")};
    for (const auto& [prefix, runtime] : runtimes) {
        if (unit.starts_with(prefix)) {
            const auto [id, suffix] =
                cut(std::string_view(unit).substr(std::string_view(prefix).size()), '.');
            if (id.size() == idDigits &&
                id.find_first_not_of("0123456789abcdef") == std::string_view::npos &&
                suffix.value_or("scope") == "scope") {
                return filled(translate("causes", "%1container %2"), runtime,
                              id.substr(0, digitsShown));
            }
        }
    }
    return unit;
}

std::string culpritOf(const Segment& segment) {
    return segment.actor && segment.cause.kind == CauseKind::HardIrq
               ? filled(translate("causes", "%1, sent from CPU %2 by %3"), segment.cause.label(),
                        segment.actor->cpu, segment.actor->name)
               : segment.cause.label();
}

std::string spreadText(const Histogram& lengths) {
    return lengths.count == 0
               ? translate("causes", "none")
               : filled(translate("causes", "%1: p50 %2, p99 %3, p99.9 %4, max %5"),
                        formatCount(lengths.count), formatDuration(lengths.p50Ns),
                        formatDuration(lengths.p99Ns), formatDuration(lengths.p999Ns),
                        formatDuration(lengths.maxNs));
}

std::string indentOf(const Segment& segment) {
    constexpr std::uint32_t deepest = 4; // A task, a soft IRQ, a hard IRQ, an NMI.
    std::string spaces(std::size_t{2} * std::min(segment.depth, deepest), ' ');
    return spaces;
}

} // namespace coreshield
