// The lab's programs. Each is a child of the thread that starts it, and the kernel kills it when
// that thread ends, however it ends.
#pragma once

#include "base/cpu_set.h"
#include "client/child_process.h"

namespace coreshield::lab {

class Load {
public:
    enum class Kind {
        Spinner,  // The workload: it only counts.
        Compute,  // The same, as a rival.
        Io,       // Writes a block, and waits for the disk.
        Memory,   // Maps memory, touches it, and gives it back.
        Intruder, // Asks for the CPU again and again.
    };

    /// It begins pinned to `cpu`.
    Load(Kind kind, Cpu cpu);

    Pid pid() const { return child_.pid(); }
    bool isRunning() const;
    /// On all CPUs together, by the kernel's own account.
    std::uint64_t cpuTimeNs() const;

private:
    ChildProcess child_;
};

/// Five CPU hogs, two writers, a memory hog and the intruder.
std::vector<Load> startRivals(Cpu cpu);

} // namespace coreshield::lab
