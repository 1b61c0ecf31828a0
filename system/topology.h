// Which CPUs share a core, a cache and a socket.
#pragma once

#include "system/machine.h"

namespace coreshield {

enum class CoreKind { Ordinary, Performance, Efficiency };

struct Cache {
    bool operator==(const Cache&) const = default;

    unsigned level = 0; // 0 if there is none.
    std::uint64_t kib = 0;
    CpuSet cpus;
};

struct Core {
    CpuSet cpus; // Its online SMT threads.
    CoreKind kind = CoreKind::Ordinary;
    unsigned speed = 0; // Higher is faster. It only ranks the cores of one machine.
    int socket = 0;
    Cache outer; // The last-level cache, if other cores share it.
    Cache inner; // A lower one that other cores share, as in a cluster of E-cores.
};

struct Topology {
    /// `root` is where /sys is found. Whatever sysfs leaves out is taken as not shared.
    static Topology read(const Path& root = kernel().root);

    Machine machine;
    std::vector<Core> cores; // By their first CPU.
};

} // namespace coreshield
