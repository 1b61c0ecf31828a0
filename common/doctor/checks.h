// The doctor's checks. One whose files are missing finds nothing.
#pragma once

#include "common/doctor/activity.h"
#include "common/doctor/audit.h"
#include "common/doctor/finding.h"
#include "common/doctor/hypervisor.h"
#include "common/kernel/topology.h"

namespace coreshield::doctor {

inline constexpr const char* cpuFolder = "sys/devices/system/cpu";

/// What the checks go by.
struct Patient {
    const Machine& machine() const { return topology.machine; }
    /// False also for a copy that lacks the file.
    bool canStopTick() const { return files.has(Path(cpuFolder) / "nohz_full"); }
    bool isProtected() const { return protectedCpus.includes(cpus); }

    const FilesOf& files;
    Topology topology;
    Platform platform;
    Activity activity;
    std::map<std::string, Path> processes;
    CpuSet protectedCpus;
    CpuSet foreignCpus; // In a cpuset partition of another tool.
    CpuSet cpus;
};

/// The words to boot with, for these CPUs.
std::string bootLineFor(const Patient& patient);

Findings checkBoot(const Patient& patient);
Findings checkInterrupts(const Patient& patient);
Findings checkCores(const Patient& patient);
Findings checkKernel(const Patient& patient);
Findings checkHypervisor(const Patient& patient);
Findings checkAudit(const Patient& patient, const std::optional<AuditCost>& audit);
/// What makes a core that is owned slower, or its speed unsteady. It is quick.
Findings checkSpeed(const FilesOf& files, const CpuSet& cpus);

/// "a, b and 4 more"
std::string namesText(std::vector<std::string> names);

} // namespace coreshield::doctor
