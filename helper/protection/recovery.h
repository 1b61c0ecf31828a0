#pragma once

#include "base/cpu_set.h"
#include "base/files.h"

namespace coreshield {

struct Recovery {
    /// Undoes all that the journal lists, and removes any cgroup of Core Shield's that it does not.
    /// It needs no bus. No helper may be running.
    static Recovery run(const Path& journalFile);

    CpuSet released;
    std::string warning; // Set if the journal was damaged, and so not everything could be undone.
};

} // namespace coreshield
