#pragma once

#include "common/intruder.h"

#include <memory>
#include <set>

namespace coreshield {

/// Calls of sched_setaffinity that named a protected CPU: one, or a series that were alike.
struct Attempt {
    Intruder intruder; // Its outcome is not yet decided.
    bool succeeded = false;
    bool redirected = false;
    std::uint64_t targetPartitionId = 0; // Matches a partition's ID if the target is admitted.
};

/// bpf/shield.bpf.c, loaded and attached for as long as this object lives.
class Shield {
public:
    struct Harvest {
        std::vector<Attempt> attempts;
        std::uint64_t requestsForAllCpus = 0;
        std::uint64_t lostEvents = 0;
        bool bypassed = false; // The kernel gave a task a protected CPU by another way.
    };

    /// Throws if the kernel does not allow it. The text completes "…, because".
    Shield();
    ~Shield();

    /// Likewise, why the shield can only report, and refuse nothing.
    const std::optional<std::string>& whyNoGuard() const;

    /// Requests that name a `guarded` CPU are refused, but for tasks inside `partitionIds`.
    void aim(const CpuSet& protectedCpus, const CpuSet& guarded, const CpuSet& online,
             const std::set<std::uint64_t>& partitionIds);
    /// What has come in since the last call.
    Harvest collect();

private:
    friend class Redirect;
    /// Descriptors of the maps in bpf/shield_maps.h.
    int partitionsMap() const;
    int redirectionsMap() const;

    struct Kernel;
    std::unique_ptr<Kernel> kernel_;
};

} // namespace coreshield
