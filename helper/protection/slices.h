#pragma once

#include "model/status.h"

#include <memory>

namespace coreshield {

/// Why this machine can hold no cpuset for a protection, if it cannot.
std::optional<Note> whyNoCpusets();

/// Makes and removes the protections' slices: through systemd where it owns the tree, and directly
/// elsewhere.
class Slices {
public:
    static std::unique_ptr<Slices> forThisMachine();
    /// One that can undo without a system bus.
    static std::unique_ptr<Slices> forRecovery();
    virtual ~Slices() = default;

    /// A name that is not in use, after the lowest of `cpus`.
    static std::string nameFor(const CpuSet& cpus);

    /// Does what is missing. With `needsCpuset`, systemd keeps the controller on at the top level.
    virtual void make(const std::string& slice, bool needsCpuset) = 0;
    /// Tells systemd what its cpuset.cpus holds now, so that a reload writes the same.
    virtual void keepCpus(const std::string& slice, const CpuSet& cpus) = 0;
    /// One that is not there is no error. One that root has put programs into stays, since stopping
    /// it would kill them.
    void remove(const std::string& slice);

    /// Finds a place for a process whose own cgroup is gone.
    virtual void shelter(Pid pid, Uid uid) = 0;

private:
    virtual void stop(const std::string& slice) = 0;
};

} // namespace coreshield
