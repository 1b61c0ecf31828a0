#pragma once

#include "base/cpu_set.h"
#include "base/files.h"
#include "base/ids.h"
#include "system/scheduling.h"

namespace coreshield {

/// Where /proc, /sys and /etc are found, and the calls that change a machine. Tests put in a
/// simulation. Those that return false set errno.
class Kernel {
public:
    virtual ~Kernel() = default;

    /// One write to an existing control file. Throws if the kernel refuses.
    virtual void write(const Path& file, std::string_view value);
    virtual bool makeCgroup(const Path& folder);
    virtual bool removeCgroup(const Path& folder);
    /// Empty if the thread is gone. Thread 0 is the caller.
    virtual std::optional<CpuSet> affinityOf(Pid tid) const;
    virtual bool setAffinity(Pid tid, const CpuSet& cpus);
    virtual std::optional<Scheduling> schedulingOf(Pid tid) const;
    virtual bool setScheduling(Pid tid, const Scheduling& scheduling);

    Path root = "/";
};

Kernel& kernel();
/// Call it before anything else here.
void replaceKernel(Kernel& simulation);

/// "/proc/ID/NAME"
Path procFile(Pid id, std::string_view name);

} // namespace coreshield
