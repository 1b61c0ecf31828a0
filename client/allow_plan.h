// What it takes to let an intruder have the CPUs that it asked for.
#pragma once

#include "client/affected_programs.h"
#include "model/intruder.h"

namespace coreshield {

struct AllowPlan {
    /// Throws if none of the CPUs that it asked for is protected any longer.
    static AllowPlan of(const Intruder& intruder, const Status& status);

    /// Whom to admit, unless it has ended.
    std::optional<PinnedTask> running;
    /// Otherwise, how to start it there. Command lines are never collected, so it has no arguments.
    std::string runLine;
    /// The program in that line; empty if it only launched another.
    std::string program;
};

} // namespace coreshield
