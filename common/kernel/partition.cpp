#include "common/kernel/partition.h"

#include "common/text.h"
#include "common/translation.h"

#include <algorithm>
#include <fmt/core.h>
#include <sys/stat.h>

namespace coreshield {
namespace {

// No dash: to systemd, a dash in a slice's name means nesting.
constexpr std::string_view namePrefix = "coreshield_";

/// When a partition's last CPU comes back online, Linux 6.1 calls it valid, and yet gives that CPU
/// to its siblings too.
bool isSharedWithSibling(const Partition& partition) {
    return !usesCgroupV1() && std::ranges::any_of(childrenOf("/"), [&](const std::string& sibling) {
        const auto cpus = readValue(cgroupFolder(sibling) / "cpuset.cpus.effective");
        return sibling != partition.cgroup &&
               CpuSet::fromKernel(cpus).intersects(partition.effective);
    });
}

} // namespace

std::string Partition::cgroupFor(const CpuSet& cpus) {
    return fmt::format("/{}{}.slice", namePrefix, cpus.list().at(0));
}

bool Partition::contains(std::string_view cgroup) {
    return cgroup.starts_with('/') && cgroup.substr(1).starts_with(namePrefix);
}

std::string Partition::typeFor(const CpuSet& cpus, const ProtectOptions& options,
                               const Machine& machine) {
    // "root" keeps load balancing among several CPUs, but isolcpus CPUs do not allow it.
    const bool balanced = cpus.size() > 1 && !has(options, ProtectOption::Pinned) &&
                          !cpus.intersects(machine.isolated);
    return balanced ? "root" : "isolated";
}

Partition Partition::read(const std::string& cgroup) {
    const Path folder = cgroupFolder(cgroup);
    const char* effective = usesCgroupV1() ? "cpuset.effective_cpus" : "cpuset.cpus.effective";
    struct stat inode{};
    return {.cgroup = cgroup,
            .id = stat(folder.c_str(), &inode) == 0 ? inode.st_ino : 0,
            .type = readValue(folder / "cpuset.cpus.partition"),
            .requested = CpuSet::fromKernel(readValue(folder / "cpuset.cpus")),
            .effective = CpuSet::fromKernel(readValue(folder / effective))};
}

std::string Partition::flaw(const CpuSet& wanted) const {
    if (usesCgroupV1() ? id == 0 : type.empty()) {
        return translate("status", "its cpuset partition has been removed");
    }
    if (!usesCgroupV1() && type != "isolated" && type != "root") {
        return filled(translate("status", "the kernel reports its cpuset partition as \"%1\""),
                      type);
    }
    if (effective != wanted) {
        return effective.empty() ? translate("status", "its cpuset partition holds no CPU")
                                 : filled(translate("status", "its cpuset partition holds %1"),
                                          effective.label());
    }
    return isSharedWithSibling(*this)
               ? translate("status", "the kernel gives its CPUs to other cgroups too")
               : "";
}

std::vector<Partition> findPartitions() {
    std::vector<Partition> partitions;
    for (const std::string& cgroup : childrenOf("/")) {
        if (Partition::contains(cgroup)) {
            partitions.push_back(Partition::read(cgroup));
        }
    }
    return partitions;
}

CpuSet cpusOf(const std::vector<Partition>& partitions) {
    CpuSet cpus;
    for (const auto& partition : partitions) {
        cpus = cpus | partition.requested;
    }
    return cpus;
}

void requireWithin(const CpuSet& cpus, const CpuSet& held) {
    if (!held.includes(cpus)) {
        throw Error(ErrorKind::Conflict,
                    filled(translate("status",
                                     "The list overlaps the protection of %1. Stay within %2, keep "
                                     "clear of it, or release it first."),
                           held.label(), held.toString()));
    }
}

} // namespace coreshield
