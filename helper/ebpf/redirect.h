#pragma once

#include "helper/ebpf/shield.h"
#include "system/machine.h"

namespace coreshield {

/// bpf/redirect.bpf.c, loaded and attached for as long as this object lives.
class Redirect {
public:
    /// Throws if the kernel does not allow it. The text completes "…, because".
    explicit Redirect(const Shield& shield);
    ~Redirect();

    /// Requests for nothing but `redirected` get the CPUs that `reserved` leaves.
    void configure(const CpuSet& redirected, const CpuSet& reserved, const Machine& machine);

private:
    struct Objects;
    std::unique_ptr<Objects> objects_;
};

} // namespace coreshield
