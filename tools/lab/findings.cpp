#include "tools/lab/findings.h"

#include <cmath>

namespace coreshield::lab {

void StepFindings::add(const CpuSample& sample) {
    constexpr std::size_t maxTasks = 64;
    total.cpu = sample.cpu;
    total.add(sample);
    total.tidy(maxTasks);
    if (const auto share = sample.ownership()) {
        moments.push_back({seconds(), *share});
    }
    ownership = total.ownership().value_or(0);
    stolenNs = total.workload.value_or(WorkloadTime{}).stolenNs;
    estimatedStolenNs = ((total.hardIrqs + total.softIrqs) * estimateNsPerInterrupt) +
                        (total.contextSwitches.value_or(0) * estimateNsPerSwitch);
    estimatedOwnership = std::max(0.0, 1 - (total.perSecond(estimatedStolenNs) / 1e9));
}

void StepFindings::scaleTo(double length) {
    const auto scaled = [factor = length / std::max(seconds(), length)](std::uint64_t amount) {
        return static_cast<std::uint64_t>(std::llround(static_cast<double>(amount) * factor));
    };
    stolenNs = scaled(stolenNs);
    estimatedStolenNs = scaled(estimatedStolenNs);
    rivalsCpuNs = scaled(rivalsCpuNs);
    if (refusedAttempts) {
        refusedAttempts = scaled(*refusedAttempts);
    }
}

} // namespace coreshield::lab
