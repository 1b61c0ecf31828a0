#include "helper/protection/holders.h"

#include <map>

namespace coreshield {
namespace {

using By = Holder::By;

bool wantsBalancing(const Journal& journal, const Workload& workload) {
    const bool needsIt = workload.balancing == Balancing::Assumed
                             ? workload.cpus.size() > 1
                             : workload.balancing == Balancing::Needed;
    return needsIt && std::ranges::any_of(journal.protections, [&](const Protection& each) {
               return each.cpus.includes(workload.cpus) &&
                      !has(each.options, ProtectOption::Pinned);
           });
}

Holders holdersOfWorkloads(const Journal& journal, const Machine& machine,
                           const KernelFeatures& features) {
    std::map<std::string, Holder> byCgroup;
    for (const Workload& workload : journal.workloads) {
        if (workload.stage != Stage::Ending) {
            Holder& holder = byCgroup[workload.holder()];
            holder.cgroup = workload.holder();
            holder.cpus = holder.cpus | workload.cpus;
            holder.balanced = holder.balanced || wantsBalancing(journal, workload);
            holder.by = workload.guardOnly || !features.remotePartitions ? By::Guard : holder.by;
        }
    }
    Holders holders;
    for (const auto& entry : byCgroup) {
        Holder holder = entry.second;
        const auto isRival = [&](const auto& other) {
            return other.first != holder.cgroup &&
                   (other.second.cpus.intersects(holder.cpus) ||
                    isWithin(other.first, holder.cgroup) || isWithin(holder.cgroup, other.first));
        };
        const auto isKeptForOther = [&](const ExpectedWorkload& other) {
            return features.guard && other.cpus.intersects(holder.cpus) &&
                   !other.fits(holder.cgroup);
        };
        if (std::ranges::any_of(byCgroup, isRival) ||
            std::ranges::any_of(journal.expected, isKeptForOther)) {
            holder.by = By::Guard;
        }
        holder.balanced = holder.balanced && holder.by == By::Partition &&
                          !holder.cpus.intersects(machine.isolated);
        holders.push_back(std::move(holder));
    }
    return holders;
}

} // namespace

Holders planHolders(const Journal& journal, const Machine& machine,
                    const KernelFeatures& features) {
    Holders holders = holdersOfWorkloads(journal, machine, features);
    const CpuSet granted = cpusOf(holders);
    // A partition would refuse the pinning with which an expected workload starts.
    const CpuSet kept = features.guard ? cpusOf(journal.expected) : CpuSet{};
    // Before Linux 6.7 a partition would have to go at each admission, and each such change wipes
    // the pinning of every other program.
    const bool slicesHold = features.remotePartitions || (features.partitions && !features.guard);
    for (const Protection& protection : journal.protections) {
        const CpuSet free =
            protection.stage != Stage::Ending ? protection.cpus - granted : CpuSet{};
        const CpuSet held = slicesHold ? free - kept : CpuSet{};
        if (!held.empty()) {
            holders.push_back({held, By::Partition, protection.slice});
        }
        if (held != free) {
            holders.push_back({free - held, By::Guard, protection.slice});
        }
    }
    return holders;
}

} // namespace coreshield
