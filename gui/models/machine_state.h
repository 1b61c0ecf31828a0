#pragma once

#include "client/recommendation.h"

#include <deque>

namespace coreshield {

/// The machine, the last minute of noise on each of its CPUs, and the core that follows from both.
class MachineState {
public:
    static constexpr std::size_t readingsKept = 60;

    explicit MachineState(Topology topology);

    void setTopology(Topology topology);
    void add(const NoiseByCpu& reading);
    /// Brings the recommendation up to date. It is never among the `taken`.
    void advise(const CpuSet& taken);

    const Topology& topology() const { return topology_; }
    const Machine& machine() const { return topology_.machine; }
    const std::optional<Recommendation>& recommendation() const { return recommendation_; }
    /// Oldest first.
    const std::deque<Noise>& noiseOf(Cpu cpu) const;
    /// The most events a second that any CPU had.
    double loudest() const;

private:
    Topology topology_;
    std::map<Cpu, std::deque<Noise>> noise_;
    std::optional<Recommendation> recommendation_;
};

} // namespace coreshield
