#pragma once

#include "common/kernel/process.h"

#include <memory>
#include <set>

namespace coreshield {

/// bpf/starts.bpf.c, loaded and attached for as long as this object lives.
class StartWatcher {
public:
    /// Throws if the kernel does not allow it. The text completes "…, because".
    StartWatcher();
    ~StartWatcher();

    struct Wanted {
        std::optional<Uid> user; // Empty for anyone.
        bool starts = false;
        bool renames = false;
        bool newCgroups = false;
    };

    void watch(const std::vector<Wanted>& wishes);
    /// The processes since the last call, and 0 if a cgroup was made. If there were too many, the
    /// rest are left out.
    std::set<Pid> collect();

private:
    struct Kernel;
    std::unique_ptr<Kernel> kernel_;
};

} // namespace coreshield
