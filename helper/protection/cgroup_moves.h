// Direct operations on the cgroup tree.
#pragma once

#include "common/kernel/cgroups.h"

namespace coreshield {

enum class Holds { Processes, Threads };

void makeCgroup(const std::string& cgroup, Holds holds);
/// The cgroup must hold no task. It cannot be turned back.
void makeThreaded(const std::string& cgroup);
/// It and all below it, which must hold no task. One that is not there is no error.
void removeCgroup(const std::string& cgroup);

/// A task that has ended needs no moving, and is no error.
void moveProcess(Pid pid, const std::string& cgroup);
void moveThread(Pid tid, const std::string& cgroup);
/// Moves every task, thread by thread if both cgroups allow that.
void moveAll(const std::string& source, const std::string& destination);

} // namespace coreshield
