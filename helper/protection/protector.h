#pragma once

#include "helper/protection/upkeep.h"

namespace coreshield {

/// Carries out plans: journal, apply, read back. A failure undoes the steps before it.
/// It blocks, so the service runs it on a thread of its own.
class Protector {
public:
    /// Throws, and leaves the file as it is, if the journal cannot be read.
    explicit Protector(Path journalFile,
                       std::unique_ptr<CgroupManager> cgroups = CgroupManager::forThisMachine());

    const Journal& journal() const { return journal_; }
    Upkeep& upkeep() { return upkeep_; }

    /// Each plans again, and refuses unless the plan needs exactly the permission `granted`.
    void protect(const Caller& caller, const ProtectRequest& request, const Permission& granted);
    void admit(const Caller& caller, const AdmitRequest& request, const Permission& granted);
    /// All of its vCPUs, or none.
    void admitVm(const Caller& caller, const CpuSet& cpus, Pid pid, const Permission& granted);
    CpuSet release(const Caller& caller, const CpuSet& cpus, const Permission& granted);

    /// Also undoes whatever an earlier helper left half done.
    void endLeases(const std::function<bool(const std::string& busName)>& hasEnded);
    void releaseWhere(const std::function<bool(const Protection&)>& chosen);
    void releaseAll();

private:
    void makePartition(Protection& protection);
    void undoAll(std::vector<Change>& changes);
    void undo(const Change& change);

    OpenJournal journal_;
    std::unique_ptr<CgroupManager> cgroups_;
    Admissions admissions_{journal_, *cgroups_};
    Upkeep upkeep_{journal_, *cgroups_, admissions_};
};

} // namespace coreshield
