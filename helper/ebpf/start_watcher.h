#pragma once

#include "system/process.h"

#include <memory>
#include <set>

namespace coreshield {

/// bpf/starts.bpf.c, loaded and attached for as long as this object lives.
class StartWatcher {
public:
    /// Throws if the kernel does not allow it. The text completes "…, because".
    StartWatcher();
    ~StartWatcher();

    struct Filter {
        std::optional<Uid> user; // Empty for anyone.
        bool starts = false;
        bool renames = false;
        bool newCgroups = false;
    };

    void watch(const std::vector<Filter>& filters);
    /// The processes since the last call, and 0 if a cgroup was made. If there were too many, the
    /// rest are left out.
    std::set<Pid> collect();

private:
    struct Objects;
    std::unique_ptr<Objects> objects_;
};

} // namespace coreshield
