#pragma once

#include "base/files.h"
#include "model/overhead.h"

#include <map>

namespace coreshield {

/// Has the kernel time every eBPF program for as long as this object lives. The first to begin and
/// the last to end patch the kernel's code, which interrupts every CPU.
class RunStatistics {
public:
    /// Throws if the kernel refuses.
    RunStatistics();

    /// Fills in what this process's programs have taken since.
    void addTo(Overhead& overhead) const;

private:
    FileDescriptor enabled_;
    std::map<std::uint64_t, HookCost> before_; // By the program's ID.
};

} // namespace coreshield
