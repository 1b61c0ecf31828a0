// Why a core can be slow although no time is stolen from it. Nothing that is read here makes the
// kernel interrupt a CPU, as cpuinfo_cur_freq, a temperature or an MSR would.
#pragma once

#include "model/platform_facts.h"
#include "system/machine.h"
#include "system/noise.h"
#include "system/system_files.h"
#include "tools/doctor/finding.h"

namespace coreshield::doctor {

/// How often heat has slowed the CPUs since boot.
struct Throttles {
    static Throttles read(const SystemFiles& files, const CpuSet& cpus);

    std::uint64_t core = 0;
    std::uint64_t package = 0;
};

/// `when` ends a sentence, as "since boot" does.
Findings checkHeat(const Throttles& throttles, const CpuSet& cpus, const std::string& when);
Findings checkSmis(const SmiCount& smis);
/// A low frequency, and a busy sibling.
Findings checkPace(const SystemFiles& files, const Machine& machine, const CpuSet& cpus,
                   const NoiseByCpu& noise);

} // namespace coreshield::doctor
