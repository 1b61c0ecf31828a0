#pragma once

#include "helper/deadlines/history.h"
#include "model/deadlines.h"

namespace coreshield {

/// A part of a miss in the kernel's numbers.
struct RawPart {
    MissCause cause = MissCause::Unexplained;
    const char* name = ""; // One of `delay`, unless it has an actor or an interrupt.
    std::optional<cs_actor> actor;
    std::optional<RawCause> interrupt;
    Cpu cpu = 0;
    std::uint64_t ns = 0;
    Interval longest; // Of the pieces that it was added up from.
};

/// Divides some of a thread's time among causes. Each nanosecond goes to exactly one.
std::vector<RawPart> divideTime(SchedulingHistory& history, Pid tid, Interval time, bool isVirtual);
/// The same time's waits. A sleep between cycles is none.
Waits waitsOf(SchedulingHistory& history, Pid tid, Interval time);

} // namespace coreshield
