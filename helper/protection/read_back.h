// What the kernel says now, whatever was asked of it.
#pragma once

#include "helper/protection/health.h"
#include "helper/protection/journal.h"

namespace coreshield {

/// A sentence on the top-level cgroup that also names any of `cpus`, and the way out.
std::optional<std::string> rivalOf(const CpuSet& cpus);

/// Why the kernel does not hold its CPUs as planned; empty if it does.
std::string flawOf(const Journal& journal, const Protection& protection);
/// The protected CPUs that no partition holds at present.
CpuSet unpartitionedCpus(const Journal& journal);

/// Throws, naming any cgroup that stands in the way, unless those that have any of `cpus` hold.
/// Writing a partition's files succeeds even when the result is invalid.
void requireValidPartitions(const Journal& journal, const CpuSet& cpus);

/// Rows for the user tasks among `tasks`, which are about to be moved.
std::vector<Intruder> describeForeignTasks(const std::vector<TaskMask>& tasks);
/// Those of `foreignTasks` that can no longer run on `cpus`.
std::vector<Intruder> evictedAmong(std::vector<Intruder> foreignTasks, const CpuSet& cpus);

/// This looks at every thread, so it takes a while.
std::vector<ForeignTask> findForeignTasks(const Journal& journal);

/// While CPUs change hands the kernel is ahead of `journal`, and the states are taken from `last`.
Status readStatus(const Journal& journal, const Health& health, bool hasGuard, const Status* last);

/// Quick to read, and different whenever a partition or the set of admitted processes is.
std::string statusFingerprint(const Journal& journal, const Health& health);

} // namespace coreshield
