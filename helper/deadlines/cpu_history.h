#pragma once

#include "helper/deadlines/spans.h"
#include "helper/ebpf/interruption_builder.h"

#include <variant>

namespace coreshield {

/// What a CPU has lately run. Of one that is not traced, only some of the tasks are known.
class CpuHistory {
public:
    /// Both take events in the order of time.
    void addSwitch(std::uint64_t ns, const cs_actor& prev, const cs_actor& next);
    void addInterrupt(const cs_event& event);
    void forgetBefore(std::uint64_t ns);

    Spans<cs_actor> tasks;           // Up to the last switch.
    std::optional<cs_actor> running; // Since then.
    Spans<RawCause> interrupts;      // The innermost.
    Spans<std::monostate> stalls;    // It did not take a timer's interrupt.

private:
    void closeInnermost(std::uint64_t ns);

    std::vector<RawCause> handlers_; // Those under way.
    std::uint64_t sinceNs_ = 0;
    std::uint16_t lost_ = 0;
};

} // namespace coreshield
