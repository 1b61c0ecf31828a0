#pragma once

#include "bpf/trace_abi.h"
#include "helper/ebpf/monitor_programs.h"

namespace coreshield {

/// bpf/causes.bpf.c, loaded and attached for as long as this object lives.
class CausePrograms {
public:
    struct Execs {
        std::vector<cs_exec> records;
        std::uint64_t lost = 0;
    };

    /// Throws if the kernel does not allow it. The text completes "…, because".
    explicit CausePrograms(MonitorPrograms::SharedMaps maps);
    ~CausePrograms();

    /// At most CS_MAX_TRACED CPUs.
    void configure(const CpuSet& traced, bool logsExecs);
    /// Those since the last call.
    Execs takeExecs();
    /// As the kernel prints it with %ps.
    std::string symbolAt(std::uint64_t address);
    bool seesSenders() const;

private:
    struct Objects;
    std::unique_ptr<Objects> objects_;
};

} // namespace coreshield
