#include "helper/protection/partitions.h"

#include "base/rows.h"
#include "helper/protection/child_cgroups.h"
#include "helper/protection/handover.h"
#include "system/reservation.h"

#include <spdlog/spdlog.h>

namespace coreshield {
namespace {

void carryOut(const Handover::Step& step) {
    using Kind = Handover::Step::Kind;
    if (step.kind == Kind::MakeCgroup) {
        makeCgroup(step.cgroup);
    } else if (step.kind == Kind::RemoveCgroup) {
        removeCgroup(step.cgroup);
    } else {
        kernel().write(cgroupFolder(step.cgroup) / step.file, step.value + "\n");
    }
}

/// The cgroups whose exclusive CPUs the kernel would not change. No partition may follow below one,
/// as it would get other CPUs than were planned.
struct Refusals {
    bool cover(const std::string& cgroup) const {
        return std::ranges::any_of(cgroups,
                                   [&](const auto& each) { return isWithin(cgroup, each); });
    }

    std::vector<std::string> cgroups;
};

Refusals carryOut(const std::vector<Handover::Step>& steps) {
    Refusals refusals;
    for (const Handover::Step& step : steps) {
        const bool isSkipped = step.file.starts_with("cpuset.cpus.") && refusals.cover(step.cgroup);
        const auto failure = isSkipped ? std::nullopt : failureOf(attempt([&] { carryOut(step); }));
        if (failure && cgroupId(step.cgroup) != 0) {
            spdlog::info("{}", failure->what());
            refusals.cgroups.push_back(step.file == "cpuset.cpus.exclusive" ? step.cgroup : "");
        }
    }
    return refusals;
}

/// Has the kernel judge it anew. Linux 6.18 to 7.2 take isolcpus CPUs only then.
void revive(const Holder& holder) {
    for (const std::string& type : {std::string("member"), partitionTypeOf(holder)}) {
        (void)attempt(
            [&] { kernel().write(cgroupFolder(holder.cgroup) / "cpuset.cpus.partition", type); });
    }
}

} // namespace

Holders Partitions::plan() const {
    return planHolders(journal_, Machine::read(),
                       {!usesCgroupV1(), hasRemotePartitions(), hasGuard_});
}

void Partitions::apply() {
    journal_.holders = plan();
    std::vector<Reservation> reservations;
    for (const Protection& protection : journal_.protections) {
        if (protection.stage == Stage::Ending) {
            continue;
        }
        Reservation& record =
            reservations.emplace_back(Reservation{protection.slice, protection.cpus});
        std::ranges::copy_if(
            journal_.holders, std::back_inserter(record.holders),
            [&](const Holder& each) { return each.cpus.intersects(protection.cpus); });
        slices_.make(protection.slice,
                     hasRemotePartitions() ||
                         contains(record.holders, Holder::By::Partition, &Holder::by));
    }
    if (!usesCgroupV1()) {
        handOver();
    }
    std::ranges::for_each(reservations, &Reservation::write);
}

void Partitions::handOver() {
    const CpuSet online = Machine::read().online;
    const Handover handover = Handover::plan(journal_, online);
    if (!handover.steps.empty()) {
        journal_.expectDisturbance();
    }
    if (std::exchange(journal_.claims, handover.claimsDuring) != handover.claimsDuring) {
        // A full disk must not stand in the way of an undo.
        handover.claimsAfter.empty() ? journal_.tryCommit() : journal_.commit();
    }
    const Refusals refusals = carryOut(handover.steps);
    for (const Holder& holder : journal_.holders) {
        if (online.includes(holder.cpus) && !refusals.cover(holder.cgroup) &&
            !flawOf(holder).empty()) {
            journal_.expectDisturbance();
            revive(holder);
        }
    }
    journal_.claims = handover.claimsAfter;
    for (const Claim& claim : handover.claimsDuring) { // An undo that failed is tried again.
        const Path exclusive = cgroupFolder(claim.cgroup) / "cpuset.cpus.exclusive";
        if (!contains(journal_.claims, claim.cgroup, &Claim::cgroup) &&
            refusals.cover(claim.cgroup) &&
            CpuSet::fromKernel(readValue(exclusive)) != claim.ownExclusive) {
            journal_.claims.push_back(claim);
        }
    }
    // This comes last, since a CPU is in no partition between being given up and being taken.
    for (const Protection& protection : journal_.protections) {
        const auto setsItsCpus = [&](const Handover::Step& step) {
            return step.cgroup == protection.slice && step.file == "cpuset.cpus";
        };
        if (protection.stage != Stage::Ending && std::ranges::any_of(handover.steps, setsItsCpus)) {
            slices_.keepCpus(protection.slice, Partition::read(protection.slice).requested);
        }
    }
}

} // namespace coreshield
