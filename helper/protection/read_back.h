// What the kernel says now, whatever was asked of it.
#pragma once

#include "common/intruder.h"
#include "common/status.h"
#include "helper/protection/journal.h"

namespace coreshield {

/// Throws if another tool's partition has any of `cpus`. Even a failed attempt would break it.
void requireUnclaimed(const CpuSet& cpus);

/// Throws, naming any cgroup that stands in the way. Writing a partition's files succeeds even when
/// the result is invalid.
void requireValidPartition(const Protection& protection);

/// Whether a top-level cgroup has come to rely on the cpuset controller.
bool isCpusetUsedByOthers();

/// The programs that were pinned to nothing but `cpus` before those were protected.
std::vector<Intruder> evictedResidents(const std::vector<TaskMask>& before, const CpuSet& cpus);

/// A user task that is not admitted, and whose mask has one of `cpus`. This looks at every thread,
/// as readStatus() does, so both take a while.
std::optional<std::string> findStray(const CpuSet& cpus);

Status readStatus(const Protections& protections);

/// Quick to read, and different whenever a partition or the set of admitted processes is.
std::string statusFingerprint(const Protections& protections);

} // namespace coreshield
