#include "system/partition.h"

#include "base/translation.h"

#include <algorithm>

namespace coreshield {
namespace {

/// When a partition's last CPU comes back online, Linux 6.1 calls it valid, and yet gives that CPU
/// to its siblings too.
bool isSharedWithSibling(const Partition& partition) {
    return std::ranges::any_of(childrenOf("/"), [&](const std::string& sibling) {
        const auto cpus = readValue(cgroupFolder(sibling) / "cpuset.cpus.effective");
        return sibling != partition.cgroup &&
               CpuSet::fromKernel(cpus).intersects(partition.effective);
    });
}

} // namespace

Partition Partition::read(const std::string& cgroup) {
    const Path folder = cgroupFolder(cgroup);
    const char* effective = usesCgroupV1() ? "cpuset.effective_cpus" : "cpuset.cpus.effective";
    return {.cgroup = cgroup,
            .type = readValue(folder / "cpuset.cpus.partition"),
            .requested = CpuSet::fromKernel(readValue(folder / "cpuset.cpus")),
            .effective = CpuSet::fromKernel(readValue(folder / effective))};
}

std::string Partition::flaw(const CpuSet& wanted) const {
    if (type.empty()) {
        return translate("status", "its cpuset partition has been removed");
    }
    if (type != "isolated" && type != "root") {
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

} // namespace coreshield
