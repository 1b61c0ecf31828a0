#pragma once

#include "model/status.h"
#include "system/partition.h"

namespace coreshield {

/// A protection, as any user can read it with no helper. Each has an empty top-level slice, which
/// holds the CPUs that no workload has, and carries this record in an extended attribute.
struct Reservation {
    /// No dash: to systemd, a dash in a slice's name means nesting.
    static constexpr std::string_view slicePrefix = "/coreshield_";

    static void fields(auto& self, auto&& visit) {
        visit("cpus", self.cpus);
        visit("holders", self.holders);
    }

    static std::optional<Reservation> read(const std::string& slice);
    static std::vector<Reservation> all();

    /// With no CPUs, removes the record.
    void write() const;
    /// Why one of the partitions does not hold; empty if all do.
    std::string flaw() const;
    bool operator==(const Reservation&) const = default;

    std::string slice;
    CpuSet cpus;
    Holders holders; // All that have any of the CPUs.
};

/// Why `holder` is not the partition that it should be. Empty also if it need not be one, or has
/// gone with its workload.
std::string flawOf(const Holder& holder);

CpuSet protectedCpus();
/// The CPUs that a cpuset partition of another tool holds.
CpuSet foreignCpus();
/// Throws, naming the cgroup, if that is any of `cpus`.
void requireUnclaimed(const CpuSet& cpus);
/// Throws unless `cpus` lies within the protection of `held`, which it overlaps, or includes it.
void requireWithinOrAround(const CpuSet& cpus, const CpuSet& held);

} // namespace coreshield
