#pragma once

#include "model/deadlines.h"
#include "tools/probe/probe.h"

namespace coreshield {

struct ProbeReport {
    Cpu cpu = 0;
    std::uint64_t thresholdNs = 0;
    std::optional<std::uint64_t> periodNs; // With one, the gaps are the latencies of wake-ups.
    Probe::Findings findings;
    std::optional<Deadlines> deadlines;
    std::optional<GapAccount> account; // Empty without the helper.
    bool isVirtual = false;
    std::optional<Interruptions> interruptions;
    std::vector<std::string> caveats; // Why more may be unexplained than is the machine's doing.
};

void printProbe(const ProbeReport& report);
void printProbeJson(const ProbeReport& report);

} // namespace coreshield
