#pragma once

#include "common/intruder.h"
#include "helper/protection/cgroup_manager.h"
#include "helper/protection/plans.h"

#include <functional>

namespace coreshield {

/// Carries out plans: journal, apply, read back. A failure undoes the steps before it.
/// It blocks, so the service runs it on a thread of its own.
class Protector {
public:
    explicit Protector(Path journalFile);

    /// Throws if the journal could not be read. Nothing else may be called then, so that the file
    /// stays as it is.
    void requireUsable() const;

    const Protections& protections() const { return journal_.protections; }

    /// Each plans again, and refuses unless the plan needs exactly the permission `granted`.
    void protect(const Caller& caller, const ProtectRequest& request, const Permission& granted);
    void admit(const Caller& caller, const AdmitRequest& request, const Permission& granted);
    CpuSet release(const Caller& caller, const CpuSet& cpus, const Permission& granted);

    /// Also undoes whatever an earlier helper left half done.
    void endLeases(const std::function<bool(const std::string& busName)>& hasEnded);
    void endLeasesOf(const std::string& busName);
    void releaseAll();

    /// The programs that protect() has moved off CPUs they were pinned to, since the last call.
    std::vector<Intruder> takeEvicted() { return std::exchange(evicted_, {}); }

private:
    void makePartition(Protection& protection, const std::string& type);
    void moveIn(Protection& protection, Pid pid, const AdmitPlan& plan);
    void releaseWhere(const std::function<bool(const Protection&)>& chosen);
    void undoAll(std::vector<Change>& changes);
    void undo(const Change& change);
    void evacuate(const std::string& cgroup, const std::string& home, std::optional<Uid> uid);
    std::vector<TaskMask> captureMasks();
    void settleMasks();
    void record(std::vector<Change>& changes, Change change);
    void save() const { journal_.save(file_); }

    Path file_;
    Journal journal_;
    std::optional<Error> unusable_;
    std::unique_ptr<CgroupManager> cgroups_ = CgroupManager::forThisMachine();
    std::vector<Intruder> evicted_;
};

} // namespace coreshield
