#include "helper/protection/cgroup_manager.h"

#include "common/clock.h"
#include "common/kernel/partition.h"
#include "common/text.h"
#include "helper/protection/cgroup_moves.h"
#include "helper/protection/systemd.h"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <thread>

namespace coreshield {
namespace {

bool listsCpuset(const char* rootFile) {
    const auto text = readValue(cgroupFolder("/") / rootFile);
    return std::ranges::count(split(text), "cpuset") > 0;
}

std::string unitOf(const std::string& cgroup) {
    return Path(cgroup).filename();
}

/// With several hierarchies, systemd leaves cpusets alone.
bool systemdOwnsCpusets() {
    return Systemd::isRunning() && usesOneHierarchy();
}

void setType(const std::string& cgroup, const std::string& type) {
    if (const Path file = cgroupFolder(cgroup) / "cpuset.cpus.partition"; exists(file)) {
        writeValue(file, type);
    }
}

std::string typeOf(const Protection& protection) {
    return Partition::typeFor(protection.cpus, protection.options, Machine::read());
}

/// systemd turns the cpuset controller off again under a cgroup made behind its back. The slice is
/// top-level since 6.1 allows partitions nowhere else, and so that it outlives the helper's unit.
class SystemdCgroups final : public CgroupManager {
public:
    bool needsController() const override { return false; }

    void makeLeaf(const std::string& cgroup, const std::vector<Pid>& pids) override {
        Systemd().startScope(unitOf(cgroup), unitOf(Path(cgroup).parent_path()), pids);
    }

    void removeLeaf(const std::string& cgroup) override {
        if (!cgroup.ends_with(".scope")) { // An empty scope goes by itself.
            removeCgroup(cgroup);
        }
    }

private:
    void makePartitionCgroup(const std::string& cgroup) override {
        // Naming every memory node changes nothing, but it turns the controller on.
        const auto nodes = CpuSet::fromKernel(readValue("/sys/devices/system/node/has_memory"));
        Systemd().startSlice(unitOf(cgroup), nodes.empty() ? CpuSet{0} : nodes);
    }

    void setCpus(const std::string& cgroup, const CpuSet& cpus) override {
        Systemd().setAllowedCpus(unitOf(cgroup), cpus);
    }

    void shelter(const std::vector<Pid>& pids, Uid uid) override {
        Systemd().startScope(fmt::format("coreshield-released-{}.scope", monotonicNs()),
                             fmt::format("user-{}.slice", uid), pids);
    }

    void removePartitionCgroup(const std::string& cgroup) override {
        Systemd().stop(unitOf(cgroup));
        removeCgroup(cgroup);
    }
};

class PlainCgroups final : public CgroupManager {
public:
    bool needsController() const override {
        return !usesCgroupV1() && !listsCpuset("cgroup.subtree_control");
    }

    void makeLeaf(const std::string& cgroup, const std::vector<Pid>& pids) override {
        makeCgroup(cgroup, Holds::Processes);
        for (const Pid pid : pids) {
            moveProcess(pid, cgroup);
        }
    }

    void removeLeaf(const std::string& cgroup) override { removeCgroup(cgroup); }

private:
    void makePartitionCgroup(const std::string& cgroup) override {
        makeCgroup(cgroup, Holds::Processes);
    }

    void setCpus(const std::string& cgroup, const CpuSet& cpus) override {
        writeValue(cgroupFolder(cgroup) / "cpuset.cpus", cpus.toString());
    }

    void shelter(const std::vector<Pid>& pids, Uid /*uid*/) override {
        for (const Pid pid : pids) {
            moveProcess(pid, "/");
        }
    }

    void removePartitionCgroup(const std::string& cgroup) override {
        if (systemdOwnsCpusets()) { // In a recovery.
            Systemd::stopWithoutBus(unitOf(cgroup));
        }
        removeCgroup(cgroup);
    }
};

} // namespace

std::optional<Note> whyNoCpusets() {
    const auto because = [](const char* cause, const char* fix) {
        return Note{feature::protection,
                    fmt::format("Cores cannot be protected, because {}.", cause), fix};
    };
    struct statfs mount{};
    const bool mounted = statfs(cgroupFolder("/").c_str(), &mount) == 0;
    if (!usesCgroupV1() &&
        (!mounted || mount.f_type != CGROUP2_SUPER_MAGIC || !listsCpuset("cgroup.controllers"))) {
        return because(
            "the cpuset controller is not available in /sys/fs/cgroup",
            "Use a kernel with CONFIG_CPUSETS, and run the helper outside any container.");
    }
    if ((mount.f_flags & ST_RDONLY) != 0) {
        return because("/sys/fs/cgroup is read-only for the helper",
                       "Run it outside any container, and without ProtectControlGroups=.");
    }
    return std::nullopt;
}

std::unique_ptr<CgroupManager> CgroupManager::forThisMachine() {
    if (systemdOwnsCpusets()) {
        return std::make_unique<SystemdCgroups>();
    }
    return std::make_unique<PlainCgroups>();
}

std::unique_ptr<CgroupManager> CgroupManager::forRecovery() {
    return std::make_unique<PlainCgroups>();
}

void CgroupManager::makePartition(const Protection& protection) {
    makePartitionCgroup(protection.cgroup);
    // The type goes first. In the other order, 6.12 refuses isolcpus CPUs, and lets a sibling
    // cgroup break the partition later.
    setType(protection.cgroup, typeOf(protection));
    setCpus(protection.cgroup, protection.cpus);
}

void CgroupManager::revivePartition(const Protection& protection) {
    setType(protection.cgroup, "member");
    setType(protection.cgroup, typeOf(protection));
}

void CgroupManager::removePartition(const std::string& cgroup) {
    evacuate(cgroup, {}, std::nullopt); // Stopping a slice kills what is left in it.
    // Removing the cgroup would hand the CPUs back too, but at some later moment, and so reset
    // the masks again after they were restored.
    setType(cgroup, "member");
    removePartitionCgroup(cgroup);
}

void CgroupManager::evacuate(const std::string& cgroup, const std::string& home,
                             std::optional<Uid> uid) {
    std::string lastFailure = "They keep starting new ones.";
    for (int round = 0; round < 100; ++round) { // They may fork meanwhile.
        const auto pids = processesIn(cgroup);
        if (pids.empty()) {
            return;
        }
        std::map<Uid, std::vector<Pid>> homeless;
        for (const Pid pid : pids) {
            if (home.empty() || attempt([&] { moveProcess(pid, home); }).error() != nullptr) {
                homeless[uid.value_or(TaskOwner::read(pid).value_or(TaskOwner{}).uid)].push_back(
                    pid);
            }
        }
        for (const auto& [owner, group] : homeless) {
            try {
                shelter(group, owner);
            } catch (const Error& error) { // As when they have all just ended.
                lastFailure = error.what();
            }
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(round));
    }
    throw Error(ErrorKind::Failed,
                fmt::format("Some processes could not be moved out of {}, so it was kept. {} End "
                            "them, and release again.",
                            cgroup, lastFailure));
}

} // namespace coreshield
