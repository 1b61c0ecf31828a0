#pragma once

#include "common/kernel/machine.h"
#include "helper/ebpf/shield.h"

namespace coreshield {

/// bpf/redirect.bpf.c, loaded and attached for as long as this object lives.
class Redirect {
public:
    /// Throws if the kernel does not allow it. The text completes "…, because".
    explicit Redirect(const Shield& shield);
    ~Redirect();

    /// Requests for nothing but `redirected` get the CPUs that `reserved` leaves.
    void aim(const CpuSet& redirected, const CpuSet& reserved, const Machine& machine);

private:
    struct Kernel;
    std::unique_ptr<Kernel> kernel_;
};

} // namespace coreshield
