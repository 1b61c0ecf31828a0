#pragma once

#include "bpf/cycles_abi.h"
#include "helper/ebpf/monitor_programs.h"

namespace coreshield {

/// bpf/cycles.bpf.c, loaded and attached for as long as this object lives.
class CyclePrograms {
public:
    struct Batch {
        std::vector<cs_cycle_event> events; // Not quite in the order of time.
        std::vector<cs_stack> stacks;
        std::uint64_t lostEvents = 0;
    };

    /// Throws if the kernel does not allow it. The text completes "…, because".
    explicit CyclePrograms(MonitorPrograms::SharedMaps maps);
    ~CyclePrograms();

    /// Times page faults on `cpus`, from now on. With none, the programs rest. Says whether that
    /// has interrupted a CPU.
    bool configure(const CpuSet& cpus, bool takesStacks);
    /// What has come since the last call.
    Batch take();
    /// The CPUs on which the kernel has refused the hooks for page faults.
    const CpuSet& withoutFaults() const;

private:
    struct Objects;
    std::unique_ptr<Objects> objects_;
};

} // namespace coreshield
