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

    /// Reports the starts of `users`, and also the renames of those among them in `namers`.
    void watch(const std::set<Uid>& users, const std::set<Uid>& namers);
    /// The processes since the last call. If there were too many, the rest are left out.
    std::set<Pid> collect();

private:
    struct Kernel;
    std::unique_ptr<Kernel> kernel_;
};

} // namespace coreshield
