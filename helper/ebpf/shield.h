#pragma once

#include "model/intruder.h"

#include <map>
#include <memory>
#include <set>

namespace coreshield {

/// Calls of sched_setaffinity that named a protected CPU: one, or a series that were alike.
struct Attempt {
    Intruder intruder; // Its outcome is not yet decided.
    bool succeeded = false;
    bool redirected = false;
    std::uint64_t targetWorkloadId = 0; // The ID of a workload's cgroup, if the target is admitted.
};

/// What has happened to tasks that the helper must act on at once.
struct AffinityEvents {
    std::set<Pid> asked; // These threads have asked for a mask that they may not keep.
    std::set<Pid> given; // These were given one by the kernel.
    std::map<Pid, std::uint64_t> left; // These have left the workload whose cgroup has that ID.
    bool areIncomplete = false;
    bool hasSeenRequest = false; // For any mask, by anyone but the helper.
};

/// bpf/shield.bpf.c, loaded and attached for as long as this object lives.
class Shield {
public:
    struct Batch {
        std::vector<Attempt> attempts;
        std::uint64_t requestsForAllCpus = 0;
        std::uint64_t lostEvents = 0;
    };

    struct Config {
        CpuSet online;
        CpuSet protectedCpus;
        std::map<std::uint64_t, CpuSet> grants; // By the ID of a workload's cgroup.
        /// Tasks in cgroups of these names may be pinned to `kept` CPUs, by root or that user.
        std::map<std::string, Uid> expected;
        CpuSet kept;
    };

    /// Throws if the kernel does not allow it. The text completes "…, because".
    Shield();
    ~Shield();

    /// Likewise, why the shield can only report, and refuse nothing.
    const std::optional<std::string>& whyNoGuard() const;

    void configure(const Config& config);
    /// What has come in since the last call.
    Batch collect();
    AffinityEvents collectEvents();
    /// Whether the kernel has skipped a program since the last call, so that events may be missing.
    bool hasSkippedRuns();
    /// It is readable while there are events.
    int eventsFd() const;

private:
    friend class Redirect;
    /// Descriptors of the maps in bpf/shield_maps.h.
    int grantsMap() const;
    int redirectionsMap() const;

    struct Objects;
    std::unique_ptr<Objects> objects_;
};

} // namespace coreshield
