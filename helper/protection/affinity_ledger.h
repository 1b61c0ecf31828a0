#pragma once

#include "system/machine.h"
#include "system/process.h"

#include <map>

namespace coreshield {

/// A thread and its mask, at one moment. The kernel shows online CPUs only.
struct TaskMask {
    ThreadId id;
    TaskStat stat;
    CpuSet mask;
    bool admitted = false;
    bool expected = false; // It has pinned itself, and is about to be admitted.
    bool confined = false; // The mask is narrow only because its cpuset is.
};

/// Remembers the mask that each thread would have without Core Shield.
///
/// Every thread is asked off the protected CPUs, so that it stays off while they change hands. Any
/// change to a partition also makes Linux 6.1 reset every mask, and makes 6.12 widen those that
/// isolcpus had narrowed. So each change goes between capture() and correct(). In both, `reserved`
/// is the CPUs that are protected at that moment.
struct AffinityLedger {
    struct Entry {
        static void fields(auto& self, auto&& visit) {
            visit("tid", self.tid);
            visit("start_ticks", self.startTicks);
            visit("own", self.own);
            visit("seen", self.seen);
            visit("given", self.given);
            visit("confined", self.confined);
        }

        Pid tid = 0;
        std::uint64_t startTicks = 0;
        CpuSet own;
        CpuSet seen;           // A mask that differs from this later was set by someone else.
        CpuSet given;          // Set if the mask that the kernel remembers for it is the helper's.
        bool confined = false; // It is to have all that its cpuset allows, now and later.
    };

    /// The journal stores the entries in its own way.
    static void fields(auto& self, auto&& visit) {
        visit("disturbed", self.disturbed);
        visit("reserved", self.lastReserved);
        visit("owed", self.owed);
    }

    /// Takes in new threads, and masks that their owners have changed.
    void capture(std::vector<TaskMask> tasks, const Machine& machine, const CpuSet& reserved);

    bool hasSeen(Pid tid, const CpuSet& mask) const;
    /// The mask that a thread would have, which now has `mask`.
    CpuSet ownMask(Pid tid, const CpuSet& mask) const;

    /// The masks that the caller must set, so that each captured thread is where it wants to be.
    std::map<Pid, CpuSet> correct(const std::vector<TaskMask>& tasks, const Machine& machine,
                                  const CpuSet& reserved);

    /// Set from before a change until its corrections are made: the masks are the kernel's doing,
    /// and say nothing about what their owners want.
    bool disturbed = false;
    /// Set while the kernel may have reset all masks of its own accord. It is not saved.
    bool mayBeReset = false;
    /// By TID, what threads have asked for that the guard has trimmed since. It is not saved.
    std::map<Pid, CpuSet> requests;
    CpuSet lastReserved;
    CpuSet owed; // Released while offline. Not every kernel takes a mask with such a CPU.
    std::vector<Entry> entries; // In order of TID.
};

} // namespace coreshield
