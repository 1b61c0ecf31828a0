#pragma once

#include "common/status.h"
#include "helper/protection/journal.h"

#include <memory>

namespace coreshield {

/// Why this machine can hold no cpuset partition, if it cannot.
std::optional<Note> whyNoPartitions();

/// Makes and removes cgroups: through systemd where it owns the tree, directly elsewhere.
/// Removing what is not there is no error, so an undo can be repeated.
class CgroupManager {
public:
    static std::unique_ptr<CgroupManager> forThisMachine();
    virtual ~CgroupManager() = default;

    /// Whether the caller must turn on the cpuset controller in the root cgroup.
    virtual bool needsController() const = 0;
    /// An empty top-level cgroup with cpuset files.
    virtual void makePartitionCgroup(const std::string& cgroup) = 0;
    virtual void setCpus(const std::string& cgroup, const CpuSet& cpus) = 0;
    /// A child of a partition that holds `pid`.
    virtual void makeLeaf(const std::string& cgroup, Pid pid) = 0;
    /// Finds a place for processes whose own cgroup is gone.
    virtual void shelter(const std::vector<Pid>& pids, Uid uid) = 0;
    /// The cgroup and its children, which must hold no process.
    virtual void removePartitionCgroup(const std::string& cgroup) = 0;
};

void moveProcess(Pid pid, const std::string& cgroup);

} // namespace coreshield
