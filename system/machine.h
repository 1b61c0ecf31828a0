#pragma once

#include "system/kernel.h"

namespace coreshield {

/// The machine's CPUs, as sysfs shows them at one moment.
struct Machine {
    /// `root` is where /sys is found.
    static Machine read(const Path& root = kernel().root);

    /// Reads a list that a user typed, and checks that its CPUs are online.
    CpuSet parseCpus(std::string_view text) const;
    /// Throws, naming the CPUs that are offline or absent.
    void requireOnline(const CpuSet& cpus) const;
    /// Throws unless `cpus` can be taken, besides those already `taken`, and leave the rest of the
    /// system somewhere to run.
    void requireHousekeeping(const CpuSet& cpus, const CpuSet& taken) const;
    /// Where the scheduler puts a task that has asked for nothing, while `reserved` is protected.
    CpuSet shared(const CpuSet& reserved) const { return online - isolated - reserved; }
    /// Where to send what must leave `reserved`. A nohz_full core is meant for a workload too.
    CpuSet housekeeping(const CpuSet& reserved) const { return shared(reserved) - tickless; }
    /// It keeps the time, and gets the work that cannot move. Not every machine has a CPU 0.
    Cpu bootCpu() const { return online.list().front(); }
    /// `cpus` and their SMT siblings.
    CpuSet wholeCores(const CpuSet& cpus) const;
    /// One of `cpus` for each of their cores: a `preferred` one, or else the last.
    CpuSet oneThreadPerCore(const CpuSet& cpus, const CpuSet& preferred = {}) const;
    /// The whole cores, unless those and the `taken` would leave the system no CPU: a small VM can
    /// be the two threads of one core.
    CpuSet protectable(const CpuSet& cpus, const CpuSet& taken) const;

    Path folder;
    CpuSet possible;
    CpuSet present;
    CpuSet online;
    CpuSet isolated; // By isolcpus=.
    CpuSet tickless; // By nohz_full=.
};

} // namespace coreshield
