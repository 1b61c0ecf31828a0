#include "helper/protection/partitions.h"

#include "common/kernel/reservation.h"
#include "helper/protection/child_cgroups.h"
#include "helper/protection/handover.h"

#include <spdlog/spdlog.h>

namespace coreshield {
namespace {

void carryOut(const Handover::Step& step) {
    using Kind = Handover::Step::Kind;
    if (step.kind == Kind::MakeCgroup) {
        create_directory(cgroupFolder(step.cgroup));
    } else if (step.kind == Kind::RemoveCgroup) {
        removeCgroup(step.cgroup);
    } else {
        writeValue(cgroupFolder(step.cgroup) / step.file, step.value + "\n");
    }
}

/// Has the kernel judge it anew. Linux 6.18 to 7.2 take isolcpus CPUs only then.
void revive(const Holder& holder) {
    for (const std::string& type : {std::string("member"), partitionTypeOf(holder)}) {
        (void)attempt(
            [&] { writeValue(cgroupFolder(holder.cgroup) / "cpuset.cpus.partition", type); });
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
        slices_.make(protection.slice, hasRemotePartitions() ||
                                           std::ranges::count(record.holders, Holder::By::Partition,
                                                              &Holder::by) > 0);
    }
    if (!usesCgroupV1()) {
        handOver();
    }
    std::ranges::for_each(reservations, &Reservation::write);
}

void Partitions::handOver() {
    const CpuSet online = Machine::read().online;
    const Handover handover = Handover::plan(cgroupFolder("/"), journal_, online);
    if (!handover.steps.empty()) {
        journal_.expectDisturbance();
    }
    if (std::exchange(journal_.claims, handover.claimsDuring) != handover.claimsDuring) {
        // A full disk must not stand in the way of an undo.
        handover.claimsAfter.empty() ? journal_.tryCommit() : journal_.commit();
    }
    std::vector<std::string> refused; // With other CPUs than planned, no partition may follow.
    const auto isBlocked = [&](const std::string& cgroup) {
        return std::ranges::any_of(refused,
                                   [&](const auto& each) { return isWithin(cgroup, each); });
    };
    std::map<std::string, std::string> sliceCpus;
    for (const Handover::Step& step : handover.steps) {
        if (step.file.starts_with("cpuset.cpus.") && isBlocked(step.cgroup)) {
            continue;
        }
        if (step.cgroup.starts_with(Reservation::slicePrefix) && step.file == "cpuset.cpus") {
            sliceCpus[step.cgroup] = step.value;
        }
        if (const auto failure = failureOf(attempt([&] { carryOut(step); }));
            failure && cgroupId(step.cgroup) != 0) {
            spdlog::info("{}", failure->what());
            refused.push_back(step.file == "cpuset.cpus.exclusive" ? step.cgroup : "");
        }
    }
    for (const Holder& holder : journal_.holders) {
        if (online.includes(holder.cpus) && !isBlocked(holder.cgroup) && !flawOf(holder).empty()) {
            journal_.expectDisturbance();
            revive(holder);
        }
    }
    journal_.claims = handover.claimsAfter;
    // This comes last, since a CPU is in no partition between being given up and being taken.
    for (const auto& [slice, cpus] : sliceCpus) {
        slices_.keepCpus(slice, CpuSet::fromKernel(cpus));
    }
}

} // namespace coreshield
