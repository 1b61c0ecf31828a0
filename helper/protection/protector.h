#pragma once

#include "helper/protection/reconciler.h"

namespace coreshield {

/// What the eBPF programs have seen since the last job.
struct GuardReport {
    bool hasGuard = true;
    bool hasSeenRequest = false;       // For any mask.
    std::map<Pid, CpuSet> trimmed;     // By TID, what was asked for.
    std::map<Pid, std::uint64_t> left; // By TID, the ID of the workload's cgroup that it left.
};

/// Carries out plans: journal, apply, read back. A failure undoes the steps before it.
/// It blocks, so the service runs it on a thread of its own.
class Protector {
public:
    /// Throws, and leaves the file as it is, if the journal cannot be read.
    explicit Protector(Path journalFile, std::unique_ptr<Slices> slices = Slices::forThisMachine());

    const Journal& journal() const { return journal_; }
    /// Any thread may call this.
    std::uint64_t disturbances() const { return journal_.disturbances(); }
    Reconciler& reconciler() { return reconciler_; }

    /// Finishes or undoes whatever an earlier helper left half done. `pidOf` is for its leases.
    void adopt(const std::function<Pid(const std::string& busName)>& pidOf);
    void takeIn(const GuardReport& guardReport);
    void reconcile(Depth depth);

    /// Each plans again. It throws TryAgain if the plan has come to need more than `granted`.
    void protect(const Caller& caller, const ProtectRequest& request, const Permission& granted);
    void admit(const Caller& caller, const AdmitRequest& request, const Permission& granted);
    void withdraw(const Caller& caller, const WorkloadName& subject, const Permission& granted);
    CpuSet release(const Caller& caller, const CpuSet& cpus, const Permission& granted);

    /// Ends the workloads that are gone, and the protections that nothing needs any longer.
    void endSpent();
    void endLeasesOf(Pid pid);
    /// A protection that loses only some of its CPUs shrinks.
    void releaseCpus(const CpuSet& cpus);
    void expect(std::vector<ExpectedWorkload> expected);

private:
    /// Brings the machine to what the journal says. Returns the first failure, after trying all.
    std::optional<Error> converge();
    void upgrade(const std::function<Pid(const std::string&)>& pidOf);
    void followLeavers();
    void follow(const Workload& origin, Pid pid);
    void rememberWithdrawn(const Workload& workload);

    JournalFile journal_;
    std::unique_ptr<Slices> slices_;
    Partitions partitions_{journal_, *slices_};
    Admitter admitter_{journal_, partitions_};
    Reconciler reconciler_{journal_, partitions_, admitter_};
    std::map<Pid, std::uint64_t> leavers_;
};

} // namespace coreshield
