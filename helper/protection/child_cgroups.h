// The cgroups that set a process or a thread apart from the others in its own.
//
// Such a workload gets HOME/coreshield-cpus/NAME. Both levels are threaded, so HOME stays the
// domain of its limits, its device rules and its manager. The middle one is the holder, which lets
// the workloads of one unit share a CPU. The cpuset of the lowest keeps each to its grant.
#pragma once

#include "system/cgroups.h"

#include <functional>

namespace coreshield {

inline constexpr const char* sharedHolderName = "coreshield-cpus";

/// A name that is not in use, for the task `id`.
std::string childCgroupFor(const std::string& home, Pid id);
void makeChildCgroup(const std::string& cgroup);
/// Returns its tasks to HOME, and removes it.
void dissolveChildCgroup(const std::string& cgroup);
/// Leaves HOME as it was, unless another workload is there.
void removeSharedHolder(const std::string& holder);

/// On cgroup v1, gives it all that its parent has. A new cpuset there has nothing, and loses for
/// good each CPU that goes offline.
void inheritCpuset(const std::string& cgroup);
/// One that is there already is no error.
void makeCgroup(const std::string& cgroup);
/// It must hold no task. One that is not there is no error.
void removeCgroup(const std::string& cgroup);

/// A task that has ended needs no moving, and is no error.
void moveProcess(Pid pid, const std::string& cgroup);
void moveThread(Pid tid, const std::string& cgroup);

/// Repeats `step` for about a second while it throws. A cgroup stays busy for a moment after its
/// last task has begun to exit.
void retryWhileBusy(const std::function<void()>& step);

} // namespace coreshield
