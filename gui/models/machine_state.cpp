#include "gui/models/machine_state.h"

#include <algorithm>

namespace coreshield {

MachineState::MachineState(Topology topology) : topology_(std::move(topology)) {}

void MachineState::setTopology(Topology topology) {
    topology_ = std::move(topology);
    std::erase_if(noise_,
                  [this](const auto& each) { return !machine().online.contains(each.first); });
}

void MachineState::add(const NoiseByCpu& reading) {
    for (const auto& [cpu, noise] : reading) {
        auto& readings = noise_[cpu];
        readings.push_back(noise);
        if (readings.size() > readingsKept) {
            readings.pop_front();
        }
    }
}

void MachineState::advise(const CpuSet& taken) {
    constexpr std::ptrdiff_t readingsWeighed = 10;
    NoiseByCpu means;
    for (const auto& [cpu, readings] : noise_) {
        const auto count = std::min(std::ssize(readings), readingsWeighed);
        const double weight = 1 / static_cast<double>(count);
        std::for_each(
            readings.end() - count, readings.end(), [&, &mean = means[cpu]](const Noise& noise) {
                mean.hardIrqs += weight * noise.hardIrqs;
                mean.softIrqs += weight * noise.softIrqs;
                mean.switches = mean.switches.value_or(0) + (weight * noise.switches.value_or(0));
                mean.busy += weight * noise.busy;
            });
    }
    // Advice from before the first reading was a guess, and has no claim to stay.
    const bool stands = recommendation_ && recommendation_->eventsPerSecond;
    recommendation_ =
        Recommendation::find(topology_, means, taken, stands ? recommendation_->cpus : CpuSet{});
}

const std::deque<Noise>& MachineState::noiseOf(Cpu cpu) const {
    static const std::deque<Noise> none;
    const auto found = noise_.find(cpu);
    return found == noise_.end() ? none : found->second;
}

double MachineState::loudest() const {
    double most = 0;
    for (const auto& each : noise_) {
        most = std::max(
            most, std::ranges::max(each.second, {}, &Noise::eventsPerSecond).eventsPerSecond());
    }
    return most;
}

} // namespace coreshield
