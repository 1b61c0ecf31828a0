#pragma once

#include "common/kernel/process.h"

namespace coreshield {

/// Empty if the thread is gone. Thread 0 is the caller.
std::optional<CpuSet> affinityOf(Pid tid);
/// False, with errno set, if the kernel refuses.
bool setAffinity(Pid tid, const CpuSet& cpus);

/// Keeps this process off the cores that it watches, so that it does not show up as noise.
class SelfPlacement {
public:
    /// Uses watched CPUs only if no other remains, and never asks for a protected one.
    void keepOff(const CpuSet& watched) const;

    /// Gives a child the CPUs that this process began with, less the protected ones.
    void sendHome(Pid child) const;

private:
    CpuSet openHome() const;
    /// As the first of these objects found it.
    static const CpuSet& startingMask();

    CpuSet home_ = startingMask();
};

} // namespace coreshield
