#include "system/cgroups.h"

#include "base/rows.h"
#include "base/text.h"

#include <algorithm>
#include <fmt/format.h>
#include <linux/magic.h>
#include <set>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

namespace coreshield {
namespace {

constexpr std::string_view unifiedRoot = "sys/fs/cgroup";
constexpr std::string_view cpusetRoot = "sys/fs/cgroup/cpuset";
constexpr std::string_view hybridRoot = "sys/fs/cgroup/unified";

bool isMounted(std::string_view folder, long magic) {
    struct statfs mount{};
    return statfs((kernel().root / folder).c_str(), &mount) == 0 && mount.f_type == magic;
}

std::string_view rootFolder() {
    static const auto folder = isMounted(cpusetRoot, CGROUP_SUPER_MAGIC)    ? cpusetRoot
                               : isMounted(hybridRoot, CGROUP2_SUPER_MAGIC) ? hybridRoot
                                                                            : unifiedRoot;
    return folder;
}

/// The path in the hierarchy that lists `controller`. The unified one lists none.
std::optional<std::string> pathIn(Pid tid, std::string_view controller) {
    const auto text = tryReadFile(procFile(tid, "cgroup")).value_or("");
    for (const auto line : split(text, "\n")) {
        const auto [controllers, path] = cut(cut(line, ':').second.value_or(""), ':');
        const auto names = split(controllers, ",");
        if (path && (names.empty() ? controller.empty() : std::ranges::count(names, controller))) {
            return std::string(*path);
        }
    }
    return std::nullopt;
}

std::vector<Path> subfoldersOf(const Path& folder) {
    std::vector<Path> found;
    std::error_code failure;
    for (std::filesystem::directory_iterator entry(folder, failure), end; !failure && entry != end;
         entry.increment(failure)) {
        if (std::error_code gone; entry->is_directory(gone)) {
            found.push_back(entry->path());
        }
    }
    return found;
}

std::vector<Pid> members(const Path& top, const char* file) {
    std::vector<Pid> ids;
    std::vector folders{top};
    for (std::size_t index = 0; index < folders.size(); ++index) {
        const auto text = readValue(folders[index] / file);
        for (const auto word : split(text)) {
            // A task outside this PID namespace is listed as 0.
            if (const Pid id = toNumber<Pid>(word).value_or(0); id != 0) {
                ids.push_back(id);
            }
        }
        append(folders, subfoldersOf(folders[index]));
    }
    return ids;
}

} // namespace

bool usesCgroupV1() {
    return rootFolder() == cpusetRoot;
}

bool usesOneHierarchy() {
    return rootFolder() == unifiedRoot;
}

Path cgroupFolder(std::string_view cgroup) {
    return kernel().root / std::string(rootFolder()).append(cgroup);
}

bool hasRemotePartitions() {
    return !usesCgroupV1() && exists(cgroupFolder("/cpuset.cpus.isolated"));
}

Path unitFolder(std::string_view unitPath) {
    return usesCgroupV1() ? kernel().root / fmt::format("{}/systemd{}", unifiedRoot, unitPath)
                          : cgroupFolder(unitPath);
}

std::uint64_t cgroupId(std::string_view cgroup) {
    struct stat inode{};
    return stat(cgroupFolder(cgroup).c_str(), &inode) == 0 ? inode.st_ino : 0;
}

bool isWithin(std::string_view cgroup, std::string_view ancestor) {
    return !ancestor.empty() && cgroup.starts_with(ancestor) &&
           (ancestor == "/" || cgroup.size() == ancestor.size() || cgroup[ancestor.size()] == '/');
}

std::string parentOf(std::string_view cgroup) {
    return Path(cgroup).parent_path();
}

bool isDelegated(std::string_view cgroup) {
    return getxattr(cgroupFolder(cgroup).c_str(), "user.delegate", nullptr, 0) > 0;
}

bool listsCpuset(std::string_view cgroup, const char* file) {
    const std::string controllers = readValue(cgroupFolder(cgroup) / file);
    return contains(split(controllers), "cpuset");
}

std::optional<std::string> cgroupOf(Pid tid) {
    return pathIn(tid, usesCgroupV1() ? "cpuset" : "");
}

std::string unitPathOf(Pid tid) {
    return pathIn(tid, usesOneHierarchy() ? "" : "name=systemd").value_or("");
}

bool takesSingleThreads(std::string_view cgroup) {
    return usesCgroupV1() || readValue(cgroupFolder(cgroup) / "cgroup.type") == "threaded";
}

std::vector<std::string> childrenOf(std::string_view cgroup) {
    std::vector<std::string> children;
    for (const Path& folder : subfoldersOf(cgroupFolder(cgroup))) {
        children.push_back(Path(cgroup) / folder.filename());
    }
    return children;
}

std::vector<std::string> cgroupsFrom(std::string_view cgroup) {
    std::vector<std::string> found{std::string(cgroup)};
    for (std::size_t index = 0; index < found.size(); ++index) {
        append(found, childrenOf(found[index]));
    }
    return found;
}

std::vector<Pid> threadsIn(std::string_view cgroup) {
    return members(cgroupFolder(cgroup), usesCgroupV1() ? "tasks" : "cgroup.threads");
}

std::vector<Pid> processesIn(std::string_view cgroup) {
    if (!takesSingleThreads(cgroup)) {
        return members(cgroupFolder(cgroup), "cgroup.procs");
    }
    std::set<Pid> pids; // A threaded cgroup lists no processes.
    for (const Pid tid : threadsIn(cgroup)) {
        if (const auto owner = TaskOwner::read(tid)) {
            pids.insert(owner->pid);
        }
    }
    return {pids.begin(), pids.end()};
}

std::vector<Pid> processesOfUnit(std::string_view unitPath) {
    return members(unitFolder(unitPath), "cgroup.procs");
}

} // namespace coreshield
