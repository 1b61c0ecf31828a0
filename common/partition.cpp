#include "common/partition.h"

#include "common/text.h"

#include <algorithm>
#include <fmt/core.h>
#include <sys/stat.h>

namespace coreshield {
namespace {

// No dash: to systemd, a dash in a slice's name means nesting.
constexpr std::string_view namePrefix = "coreshield_";

std::vector<Pid> members(std::string_view cgroup, const char* file) {
    std::vector<Pid> ids;
    for (std::vector pending{cgroupFolder(cgroup)}; !pending.empty();) {
        const Path folder = std::move(pending.back());
        pending.pop_back();
        const auto text = readValue(folder / file);
        for (const auto word : split(text)) {
            // A task outside this PID namespace is listed as 0.
            if (const Pid id = toNumber<Pid>(word).value_or(0); id != 0) {
                ids.push_back(id);
            }
        }
        std::error_code failure;
        for (std::filesystem::directory_iterator entry(folder, failure), end;
             !failure && entry != end; entry.increment(failure)) {
            if (std::error_code gone; entry->is_directory(gone)) {
                pending.push_back(entry->path());
            }
        }
    }
    return ids;
}

} // namespace

Path cgroupFolder(std::string_view cgroup) {
    return std::string("/sys/fs/cgroup").append(cgroup);
}

std::vector<Pid> processesIn(std::string_view cgroup) {
    return members(cgroup, "cgroup.procs");
}

std::vector<Pid> threadsIn(std::string_view cgroup) {
    return members(cgroup, "cgroup.threads");
}

std::string Partition::cgroupFor(const CpuSet& cpus) {
    return fmt::format("/{}{}.slice", namePrefix, cpus.list().at(0));
}

Partition Partition::read(const std::string& cgroup) {
    const Path folder = cgroupFolder(cgroup);
    struct stat inode{};
    return {.cgroup = cgroup,
            .id = stat(folder.c_str(), &inode) == 0 ? inode.st_ino : 0,
            .type = readValue(folder / "cpuset.cpus.partition"),
            .requested = CpuSet::fromKernel(readValue(folder / "cpuset.cpus")),
            .effective = CpuSet::fromKernel(readValue(folder / "cpuset.cpus.effective"))};
}

std::string Partition::flaw(const CpuSet& wanted) const {
    if (type.empty()) {
        return "its cpuset partition has been removed";
    }
    if (type != "isolated" && type != "root") {
        return fmt::format("the kernel reports its cpuset partition as \"{}\"", type);
    }
    if (effective != wanted) {
        return fmt::format("its cpuset partition holds {}",
                           effective.empty() ? "no CPU" : effective.label());
    }
    return {};
}

std::vector<Partition> findPartitions() {
    std::vector<Partition> partitions;
    for (const auto& name : listFolder(cgroupFolder("/"))) {
        if (name.starts_with(namePrefix)) {
            partitions.push_back(Partition::read("/" + name));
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

} // namespace coreshield
