#include "helper/protection/cgroup_manager.h"

#include "common/clock.h"
#include "common/partition.h"
#include "common/text.h"
#include "helper/protection/systemd.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace coreshield {
namespace {

bool listsCpuset(const char* rootFile) {
    const auto text = readValue(cgroupFolder("/") / rootFile);
    const auto controllers = split(text);
    return std::ranges::find(controllers, "cpuset") != controllers.end();
}

std::string unitOf(const std::string& cgroup) {
    return Path(cgroup).filename();
}

/// systemd turns the cpuset controller off again under a cgroup made behind its back. The slice is
/// top-level since 6.1 allows partitions nowhere else, and so that it outlives the helper's unit.
class SystemdCgroups final : public CgroupManager {
public:
    bool needsController() const override { return false; }

    void makePartitionCgroup(const std::string& cgroup) override {
        // Naming every memory node changes nothing, but it turns the controller on.
        const auto nodes = CpuSet::fromKernel(readValue("/sys/devices/system/node/has_memory"));
        Systemd().startSlice(unitOf(cgroup), nodes.empty() ? CpuSet{0} : nodes);
    }

    void setCpus(const std::string& cgroup, const CpuSet& cpus) override {
        Systemd().setAllowedCpus(unitOf(cgroup), cpus);
    }

    void makeLeaf(const std::string& cgroup, Pid pid) override {
        Systemd().startScope(unitOf(cgroup), unitOf(Path(cgroup).parent_path()), {pid});
    }

    void shelter(const std::vector<Pid>& pids, Uid uid) override {
        Systemd().startScope(fmt::format("coreshield-released-{}.scope", monotonicNs()),
                             fmt::format("user-{}.slice", uid), pids);
    }

    void removePartitionCgroup(const std::string& cgroup) override {
        Systemd().stop(unitOf(cgroup));
    }
};

class PlainCgroups final : public CgroupManager {
public:
    bool needsController() const override { return !listsCpuset("cgroup.subtree_control"); }

    void makePartitionCgroup(const std::string& cgroup) override { make(cgroup); }

    void setCpus(const std::string& cgroup, const CpuSet& cpus) override {
        writeValue(cgroupFolder(cgroup) / "cpuset.cpus", cpus.toString());
    }

    void makeLeaf(const std::string& cgroup, Pid pid) override {
        make(cgroup);
        moveProcess(pid, cgroup);
    }

    void shelter(const std::vector<Pid>& pids, Uid /*uid*/) override {
        for (const Pid pid : pids) {
            moveProcess(pid, "/");
        }
    }

    void removePartitionCgroup(const std::string& cgroup) override {
        const Path folder = cgroupFolder(cgroup);
        for (const auto& name : listFolder(folder)) {
            rmdir((folder / name).c_str()); // Most are files. A child that stays fails the next.
        }
        if (rmdir(folder.c_str()) != 0 && errno != ENOENT) {
            throw Error::system("Cannot remove a cgroup");
        }
    }

private:
    static void make(const std::string& cgroup) {
        if (mkdir(cgroupFolder(cgroup).c_str(), 0755) != 0) {
            throw Error::system("Cannot make a cgroup");
        }
    }
};

} // namespace

std::optional<Note> whyNoPartitions() {
    const auto because = [](const char* cause, const char* fix) {
        return Note{feature::protection,
                    fmt::format("Cores cannot be protected, because {}.", cause), fix};
    };
    struct statfs mount{};
    if (statfs(cgroupFolder("/").c_str(), &mount) != 0 || mount.f_type != CGROUP2_SUPER_MAGIC) {
        return because("this machine does not use cgroup v2",
                       "Boot with systemd.unified_cgroup_hierarchy=1, or on WSL2 with "
                       "cgroup_no_v1=all.");
    }
    if (!listsCpuset("cgroup.controllers")) {
        return because(
            "the cpuset controller is not available",
            "Use a kernel with CONFIG_CPUSETS, and run the helper outside any container.");
    }
    if ((mount.f_flags & ST_RDONLY) != 0) {
        return because("/sys/fs/cgroup is read-only for the helper",
                       "Run it outside any container, and without ProtectControlGroups=.");
    }
    return std::nullopt;
}

std::unique_ptr<CgroupManager> CgroupManager::forThisMachine() {
    if (Systemd::isRunning()) {
        return std::make_unique<SystemdCgroups>();
    }
    return std::make_unique<PlainCgroups>();
}

void moveProcess(Pid pid, const std::string& cgroup) {
    try {
        writeValue(cgroupFolder(cgroup) / "cgroup.procs", std::to_string(pid));
    } catch (const Error& error) {
        if (error.systemCode() != ESRCH) { // One that has ended needs no moving.
            throw;
        }
    }
}

} // namespace coreshield
