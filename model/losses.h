#pragma once

#include "model/sample.h"

namespace coreshield {

/// A workload's stolen time, by cause.
struct Losses {
    struct Loss {
        CauseKind kind = CauseKind::Other;
        std::string name;
        std::uint64_t ns = 0;
    };

    /// From the trace if there is one. Otherwise the time of the interrupts that hit the workload,
    /// and that of its waits, are each shared out among what ran.
    static Losses of(const CpuSample& sample);

    std::uint64_t readyNs = 0;
    std::uint64_t stolenNs = 0;
    std::vector<Loss> causes; // The largest first. They add up to the stolen time.
    bool isEstimate = false;  // Some of what it was shared among ran while the workload slept.
};

/// For advice on a row of interrupts: its costliest cause in the trace, or else its usual one.
Cause causeOfRow(CauseKind kind, const InterruptUsage& row, const CpuSample& sample);

/// The name of its busiest thread; empty if it has not run.
std::string workloadNameIn(const CpuSample& sample);

} // namespace coreshield
