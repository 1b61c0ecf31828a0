#pragma once

#include "common/intruder.h"

#include <memory>

namespace coreshield {

/// A call of sched_setaffinity that named a protected CPU.
struct Attempt {
    Intruder intruder; // Its outcome is not yet decided.
    bool succeeded = false;
    std::uint64_t targetPartitionId = 0; // Matches a partition's ID if the target is admitted.
};

/// bpf/shield.bpf.c, loaded and attached for as long as this object lives.
class Shield {
public:
    struct Harvest {
        std::vector<Attempt> attempts;
        std::uint64_t requestsForAllCpus = 0;
        std::uint64_t lostEvents = 0;
    };

    /// Throws if the kernel does not allow it. The text completes "…, because".
    Shield();
    ~Shield();

    void setCpus(const CpuSet& protectedCpus, const CpuSet& online);
    /// What has come in since the last call.
    Harvest collect();

private:
    struct Kernel;
    std::unique_ptr<Kernel> kernel_;
};

} // namespace coreshield
