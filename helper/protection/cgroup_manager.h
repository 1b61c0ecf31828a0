#pragma once

#include "common/status.h"
#include "helper/protection/journal.h"

#include <memory>

namespace coreshield {

/// Why this machine can hold no cpuset for a protection, if it cannot.
std::optional<Note> whyNoCpusets();

/// Makes and removes cgroups: through systemd where it owns the tree, directly elsewhere.
/// Removing what is not there is no error, so an undo can be repeated.
class CgroupManager {
public:
    static std::unique_ptr<CgroupManager> forThisMachine();
    /// One that can undo without a system bus.
    static std::unique_ptr<CgroupManager> forRecovery();
    virtual ~CgroupManager() = default;

    /// Whether the caller must turn on the cpuset controller in the root cgroup.
    virtual bool needsController() const = 0;

    /// The result may be invalid all the same: read it back.
    void makePartition(const Protection& protection);
    /// Asks the kernel to judge the partition anew. Its workloads stay inside.
    static void revivePartition(const Protection& protection);
    void removePartition(const std::string& cgroup);

    /// A child of a partition that holds `pids`.
    virtual void makeLeaf(const std::string& cgroup, const std::vector<Pid>& pids) = 0;
    /// Any cgroup of the helper's but a partition. It must be empty.
    virtual void removeLeaf(const std::string& cgroup) = 0;
    /// Empties `cgroup` into `home`, or failing that into a shelter of `uid` or of each one's
    /// owner.
    void evacuate(const std::string& cgroup, const std::string& home, std::optional<Uid> uid);

private:
    /// An empty top-level cgroup with cpuset files.
    virtual void makePartitionCgroup(const std::string& cgroup) = 0;
    virtual void setCpus(const std::string& cgroup, const CpuSet& cpus) = 0;
    /// Finds a place for processes whose own cgroup is gone.
    virtual void shelter(const std::vector<Pid>& pids, Uid uid) = 0;
    virtual void removePartitionCgroup(const std::string& cgroup) = 0;
};

} // namespace coreshield
