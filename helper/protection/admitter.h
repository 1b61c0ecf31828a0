#pragma once

#include "helper/protection/partitions.h"
#include "helper/protection/plans.h"

#include <functional>

namespace coreshield {

/// Brings the protected CPUs to workloads, and takes them away. No task leaves its own cgroup's
/// subtree. After any of these, the caller concludes the journal.
class Admitter {
public:
    Admitter(JournalFile& journal, Partitions& partitions)
        : journal_(journal), partitions_(partitions) {}

    /// All of them, or none. `beforePlacing` runs when the CPUs have changed hands.
    void admit(const std::vector<Admission>& admissions,
               const std::function<void()>& beforePlacing);
    /// Gives each CPU to its holder, and removes all trace of the workloads that are ending.
    void settle();
    /// Ends the workloads that have no task left or have failed their trial, and says whether there
    /// were any.
    bool endSpent();
    /// Notes which workloads can do with an isolated partition, the quieter kind.
    void reviewBalancing();
    /// Puts admitted threads on their CPUs. A partition does that by itself, so unless `all` is
    /// set, this looks only where the guard holds.
    void keepInPlace(bool all) const;

private:
    std::map<Pid, CpuSet> pinningOf(const Admission& admission) const;
    void enrol(const Admission& admission);
    void takeCpus(const std::vector<Admission>& admissions);
    void handOver(const std::vector<Admission>& admissions);
    void absorbParts(const std::vector<Admission>& admissions);
    void place(const Admission& admission, const std::map<Pid, CpuSet>& pinning) const;
    Workload& workloadOf(const Admission& admission) const;

    JournalFile& journal_;
    Partitions& partitions_;
};

} // namespace coreshield
