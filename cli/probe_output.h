#pragma once

#include "tools/probe/probe.h"

namespace coreshield {

struct ProbeReport {
    Cpu cpu = 0;
    std::uint64_t thresholdNs = 0;
    Probe::Findings findings;
    std::optional<GapAccount> account; // Empty without the helper.
    std::optional<Interruptions> interruptions;
    std::vector<std::string> caveats; // Why more may be unexplained than is the machine's doing.
};

void printProbe(const ProbeReport& report);
void printProbeJson(const ProbeReport& report);

} // namespace coreshield
