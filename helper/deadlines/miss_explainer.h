#pragma once

#include "helper/deadlines/time_divider.h"
#include "helper/ebpf/name_resolver.h"

namespace coreshield {

/// Turns a cycle into a miss, with named parts.
struct MissExplainer {
    Miss explain(const Cycle& cycle, bool withStacks) const;
    std::vector<RawPart> divide(Pid tid, Interval time) const {
        return divideTime(history, tid, time, isVirtual);
    }

    SchedulingHistory& history;
    NameResolver& resolver;
    bool isVirtual = false;
};

} // namespace coreshield
