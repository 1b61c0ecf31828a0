#pragma once

#include "helper/protection/cgroup_manager.h"
#include "helper/protection/open_journal.h"
#include "helper/protection/plans.h"

#include <functional>

namespace coreshield {

/// Moves workloads into partitions, and home again.
///
/// A process gets a cgroup of its own inside the partition. For one thread alone, cgroup v2 needs
/// all of the process in threaded cgroups that share a domain. So the partition becomes threaded,
/// the thread gets a cgroup in it, and the rest of the process gets a threaded one beside it: a
/// split.
class Admissions {
public:
    Admissions(OpenJournal& journal, CgroupManager& cgroups)
        : journal_(journal), cgroups_(cgroups) {}

    /// After any of these, the caller concludes the journal.
    void admit(Protection& protection, const AdmitPlan& plan);
    void undo(const Change& change);
    /// Undoes the admissions that have emptied and the splits that serve none, and says whether
    /// there were any.
    bool tidy();
    /// Runs `step` with the workloads outside the partition, and puts them back.
    void whileEmpty(Protection& protection, const std::function<void()>& step);
    /// Finishes a whileEmpty() that a crash has cut short.
    void unpark(Protection& protection, const std::map<Pid, CpuSet>& masks = {});
    /// Puts back what "systemctl daemon-reexec" has taken out of threaded cgroups, and says whether
    /// there was any. It knows best where that was if it is called often.
    bool reclaim();

private:
    void moveIn(Protection& protection, const AdmitPlan& plan);
    void allowThreads(Protection& protection);
    void split(const AdmitPlan& plan);
    void putBack(Protection& protection, const Change& parked, const std::map<Pid, CpuSet>& masks);
    std::vector<Pid> takenFrom(const Change& change) const;
    bool isSpent(const Change& change) const;
    bool isNeeded(const Change& split) const;
    const Change* splitOf(Pid pid) const;
    std::vector<Change> allChanges() const;

    struct Member {
        std::string cgroup;
        CpuSet mask;
    };

    std::map<Pid, Member> members_; // Of threaded cgroups, at the last reclaim().
    OpenJournal& journal_;
    CgroupManager& cgroups_;
};

/// The top-level cgroups that Admissions makes start with this.
inline constexpr std::string_view outsidePrefix = "/coreshield-";

} // namespace coreshield
