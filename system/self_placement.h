#pragma once

#include "system/kernel.h"
#include "system/process.h"

namespace coreshield {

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
