// The kernel settings that quieting changes. Any user can read them, so a preview needs no helper.
#pragma once

#include "model/protect_options.h"
#include "system/machine.h"

#include <functional>

namespace coreshield {

/// What all protections together ask of the settings.
struct KnobTargets {
    void add(const CpuSet& cpus, const ProtectOptions& options);

    CpuSet reserved;
    CpuSet unpartitioned; // Those of them that the kernel does not keep from other cpusets.
    /// Whether workloads rely on a cgroup's having these CPUs. Its cpuset then stays as it is.
    std::function<bool(const std::string& cgroup, const CpuSet& cpus)> spares = [](auto&&...) {
        return false;
    };
    CpuSet performance;
    CpuSet shallowIdle;
    bool slowVmstat = false;
};

/// One file in /proc or /sys. A CPU mask is read and written as a list, whatever the file holds.
struct Knob {
    enum class Kind {
        IrqDefault,
        Irq,
        Workqueues,
        Watchdog,
        Cpuset, // One that has nothing but unpartitioned CPUs, so that its tasks cannot leave.
        Governor,
        IdleLatency,
        Vmstat,
    };

    static void fields(auto& self, auto&& visit) {
        visit("kind", self.kind);
        visit("path", self.path);
        visit("label", self.label);
        visit("cpus", self.cpus);
    }

    /// Empty if it is gone, or its CPU is offline.
    std::optional<std::string> read() const;
    void write(const std::string& value) const;
    /// The value to have, given the one that it would have without Core Shield.
    std::string wanted(const std::string& own, const KnobTargets& targets,
                       const Machine& machine) const;
    bool holdsMask() const { return kind <= Kind::Cpuset; }

    Kind kind = Kind::Irq;
    std::string path;
    std::string label; // "IRQ 24 (eth0)"
    CpuSet cpus;       // Those that a governor or a latency limit is for.
};

constexpr auto namesOf(Knob::Kind /*tag*/) {
    return std::array{"irq-default", "irq",      "workqueues",   "watchdog",
                      "cpuset",      "governor", "idle-latency", "vmstat"};
}

/// The knobs that `targets` may concern, the default IRQ mask first.
std::vector<Knob> findKnobs(const KnobTargets& targets);
/// The IRQs that have a handler. Any other takes the default mask when it gets one.
std::vector<Knob> findIrqs();

/// Why this machine cannot give `cpus` the option, if it cannot.
std::optional<std::string> whyNot(ProtectOption option, const CpuSet& cpus);
void requireOptions(const ProtectOptions& options, const CpuSet& cpus);

} // namespace coreshield
