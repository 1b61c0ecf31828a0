// What the kernel says now, whatever was asked of it.
#pragma once

#include "helper/protection/findings.h"
#include "helper/protection/journal.h"

namespace coreshield {

/// A sentence on the top-level cgroup that also names any of `cpus`, and the way out.
std::optional<std::string> rivalOf(const CpuSet& cpus);

/// Throws if another tool's partition has any of `cpus`. Even a failed attempt would break it.
void requireUnclaimed(const CpuSet& cpus);

/// Throws, naming any cgroup that stands in the way. Writing a partition's files succeeds even when
/// the result is invalid.
void requireValidPartition(const Protection& protection);

/// Whether a top-level cgroup has come to rely on the cpuset controller.
bool isCpusetUsedByOthers();

/// Rows for the user tasks among `tasks`, which are about to be moved.
std::vector<Intruder> describeStrays(const std::vector<TaskMask>& tasks);
/// Those of `strays` that can no longer run on `cpus`.
std::vector<Intruder> evictedAmong(std::vector<Intruder> strays, const CpuSet& cpus);

/// A user task that is not admitted, and whose mask has one of `cpus`. This looks at every thread,
/// as readStatus() does, so both take a while.
std::optional<std::string> findStray(const CpuSet& cpus);

/// The eBPF guard is in force on `guarded`.
Status readStatus(const Protections& protections, const Health& health, const CpuSet& guarded);

/// Quick to read, and different whenever a partition or the set of admitted processes is.
std::string statusFingerprint(const Protections& protections);

} // namespace coreshield
