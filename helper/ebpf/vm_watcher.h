#pragma once

#include "base/cpu_set.h"
#include "model/vm_exits.h"

#include <map>
#include <memory>

namespace coreshield {

/// bpf/vms.bpf.c, loaded and attached for as long as this object lives.
class VmWatcher {
public:
    struct Reading {
        std::map<Cpu, std::vector<VcpuUsage>> cpus; // Not tidied. `vm` is the thread's own name.
        std::uint64_t lostExits = 0;
    };

    /// Throws if the kernel does not allow it. The text completes "…, because".
    VmWatcher();
    ~VmWatcher();

    void configure(const CpuSet& cpus);
    /// What happened since the last call.
    Reading read();

private:
    struct Objects;
    std::unique_ptr<Objects> objects_;
};

} // namespace coreshield
