// What it takes to let an intruder have the CPUs that it asked for.
#pragma once

#include "common/intruder.h"
#include "common/kernel/residents.h"

namespace coreshield {

struct Allowance {
    /// Throws if none of the CPUs that it asked for is protected any longer.
    static Allowance of(const Intruder& intruder, const Status& status);

    /// Whom to admit, unless it has ended.
    std::optional<Resident> running;
    /// Otherwise, how to start it there. Command lines are never collected, so it has no arguments.
    std::string runLine;
    /// The program in that line; empty if it only launched another.
    std::string program;
};

} // namespace coreshield
