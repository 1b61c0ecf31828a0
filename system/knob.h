// The kernel settings that quieting changes. Any user can read them, so a preview needs no helper.
#pragma once

#include "model/protect_options.h"
#include "system/machine.h"

#include <functional>

namespace coreshield {

/// What all protections together ask of the settings.
struct KnobTargets {
    void add(const CpuSet& cpus, const ProtectOptions& options);
    /// The CPUs that no mask may have.
    CpuSet avoided() const { return reserved | offlined; }

    CpuSet reserved;
    CpuSet offlined;      // The cores that lose threads to the option offline-sibling. See
                          // Knob::offlines().
    CpuSet unpartitioned; // Those of them that the kernel does not keep from other cpusets.
    /// Whether workloads rely on a cgroup's having these CPUs. Its cpuset then stays as it is.
    std::function<bool(const std::string& cgroup, const CpuSet& cpus)> spares = [](auto&&...) {
        return false;
    };
    CpuSet performance;
    CpuSet shallowIdle;
    CpuSet noTurbo;
    CpuSet offlineSibling;
    bool slowVmstat = false;
};

/// One file in /proc or /sys. A CPU mask is read and written as a list, whatever the file holds.
struct Knob {
    enum class Kind {
        IrqDefault,
        Irq,
        Rps,
        Xps,
        Workqueues,
        Writeback,
        Watchdog,
        Cpuset, // One that has nothing but unpartitioned CPUs, so that its tasks cannot leave.
        Governor,
        IdleLatency,
        Vmstat,
        TimerMigration,
        Boost,
        NoTurbo,
        Online,
        RealTimeLimit, // Lifted for a moment, to set the mask of a SCHED_DEADLINE task.
    };

    static void fields(auto& self, auto&& visit) {
        visit("kind", self.kind);
        visit("path", self.path);
        visit("label", self.label);
        visit("cpus", self.cpus);
        visit("inode", self.inode);
    }

    /// Empty if it is gone, or its CPU is offline.
    std::optional<std::string> read() const;
    void write(const std::string& value) const;
    /// The value to have, given the one that it would have without Core Shield.
    std::string wanted(const std::string& own, const KnobTargets& targets,
                       const Machine& machine) const;
    /// The core of which this takes a thread offline, if it does.
    CpuSet offlines(const KnobTargets& targets) const;
    bool holdsMask() const { return kind <= Kind::Cpuset; }

    Kind kind = Kind::Irq;
    std::string path;
    std::string label; // "IRQ 24 (eth0)"
    CpuSet cpus;       // Those that it is for, unless it is for all. Of Online, the whole core.
    std::uint64_t inode =
        0; // Of a network queue's file, whose path changes with its device's name.
};

constexpr auto namesOf(Knob::Kind /*tag*/) {
    return std::array{"irq-default", "irq",          "rps",      "xps",
                      "workqueues",  "writeback",    "watchdog", "cpuset",
                      "governor",    "idle-latency", "vmstat",   "timer-migration",
                      "boost",       "no-turbo",     "online",   "real-time-limit"};
}

} // namespace coreshield
