// What the lab measured.
#pragma once

#include "model/sample.h"

namespace coreshield::lab {

enum class Step { Baseline, Unshielded, Shielded };

inline constexpr std::array allSteps{Step::Baseline, Step::Unshielded, Step::Shielded};

constexpr auto namesOf(Step /*tag*/) {
    return std::array{"baseline", "unshielded", "shielded"};
}

/// The rule of thumb that the lab puts to the test.
inline constexpr std::uint64_t estimateNsPerInterrupt = 3000;
inline constexpr std::uint64_t estimateNsPerSwitch = 5000;

struct Moment {
    static void fields(auto& self, auto&& visit) {
        visit("seconds", self.seconds);
        visit("ownership", self.ownership);
    }

    double seconds = 0; // Into its step.
    double ownership = 0;
};

struct StepFindings {
    static void fields(auto& self, auto&& visit) {
        visit("step", self.step);
        visit("ownership", self.ownership);
        visit("stolen_ns", self.stolenNs);
        visit("estimated_ownership", self.estimatedOwnership);
        visit("estimated_stolen_ns", self.estimatedStolenNs);
        visit("rivals_cpu_ns", self.rivalsCpuNs);
        visit("refused_attempts", self.refusedAttempts);
        visit("total", self.total);
        visit("moments", self.moments);
    }

    /// Brings the total, the figures that follow from it and the moments up to date.
    void add(const CpuSample& sample);
    /// Makes the times and counts of a step that has overrun those of one of `length` seconds.
    void scaleTo(double length);
    double seconds() const { return static_cast<double>(total.intervalNs) / 1e9; }

    Step step = Step::Baseline;
    double ownership = 0;
    std::uint64_t stolenNs = 0;
    double estimatedOwnership = 0;
    std::uint64_t estimatedStolenNs = 0;
    std::uint64_t rivalsCpuNs = 0;                // On any CPU. A recording lacks it.
    std::optional<std::uint64_t> refusedAttempts; // Empty where nothing counts them.
    CpuSample total;
    std::vector<Moment> moments;
};

struct Findings {
    static void fields(auto& self, auto&& visit) {
        visit("cpu", self.cpu);
        visit("protected_cpus", self.protectedCpus);
        visit("kernel", self.kernel);
        visit("unix_ms", self.unixMs);
        visit("seconds_per_step", self.secondsPerStep);
        visit("lost_events", self.lostEvents);
        visit("steps", self.steps);
    }

    Cpu cpu = 0;
    CpuSet protectedCpus;
    std::string kernel;
    std::uint64_t unixMs = 0;
    double secondsPerStep = 0;
    std::uint64_t lostEvents = 0;
    std::vector<StepFindings> steps; // Those that have begun.
};

} // namespace coreshield::lab
