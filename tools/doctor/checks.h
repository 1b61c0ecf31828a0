// The doctor's checks. One whose files are missing finds nothing.
#pragma once

#include "model/platform_facts.h"
#include "system/hypervisor.h"
#include "system/topology.h"
#include "tools/doctor/activity.h"
#include "tools/doctor/audit.h"
#include "tools/doctor/finding.h"

namespace coreshield::doctor {

inline constexpr const char* cpuFolder = "sys/devices/system/cpu";

/// What the checks go by.
struct CheckContext {
    const Machine& machine() const { return topology.machine; }
    /// False also for a copy that lacks the file.
    bool canStopTick() const { return files.has(Path(cpuFolder) / "nohz_full"); }
    bool isProtected() const { return protectedCpus.includes(cpus); }

    const SystemFiles& files;
    Topology topology;
    Platform platform;
    Activity activity;
    std::map<std::string, Path> processes;
    CpuSet protectedCpus;
    CpuSet foreignCpus; // In a cpuset partition of another tool.
    CpuSet cpus;
};

/// The words to boot with, for these CPUs.
std::string bootLineFor(const CheckContext& context);

Findings checkBoot(const CheckContext& context);
Findings checkInterrupts(const CheckContext& context);
Findings checkCores(const CheckContext& context);
Findings checkKernel(const CheckContext& context);
Findings checkFeatures(const SystemFiles& files, const std::optional<FeatureTrial>& trial);
Findings checkHypervisor(const CheckContext& context);
Findings checkAudit(const CheckContext& context, const std::optional<AuditCost>& audit);
/// What makes a core that is owned slower, or its speed unsteady. It is quick.
Findings checkSpeed(const SystemFiles& files, const CpuSet& cpus);

bool hasWord(const std::string& text, std::string_view word);
/// The kernel's; 0.0 if it cannot be read.
std::pair<unsigned, unsigned> versionOf(const SystemFiles& files);
/// "a; b; and 4 more"
std::string namesText(std::vector<std::string> names);

} // namespace coreshield::doctor
