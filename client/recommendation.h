// Which core to protect.
#pragma once

#include "model/protect_options.h"
#include "system/noise.h"
#include "system/topology.h"

namespace coreshield {

struct Recommendation {
    /// The quietest of the best kind of core. None if protecting any would leave the system no CPU.
    /// `standing` is kept unless another is clearly quieter, so that the advice does not flicker.
    static std::optional<Recommendation> find(const Topology& topology, const NoiseByCpu& noise,
                                              const CpuSet& taken, const CpuSet& standing = {});

    /// The best `count` whole cores, within one last-level cache if any has that many. Throws if
    /// the machine cannot spare them.
    static CpuSet findCores(std::size_t count, const Topology& topology, const NoiseByCpu& noise,
                            const CpuSet& taken);

    /// A sentence or two.
    std::string reason() const;

    CpuSet cpus;
    CoreKind kind = CoreKind::Ordinary;
    unsigned speed = 0;
    bool beatsSlowerCores = false;
    bool isolated = false;
    bool hasBootCpu = false;
    bool splitsCore = false;
    std::size_t rivals = 0; // Other cores of its rank.
    std::optional<double> eventsPerSecond;
    double busy = 0; // Its busiest CPU's share.
};

/// For a list that is to be protected: also reads "auto" and "auto:N", which take half a second.
/// With the option offline-sibling, those give one thread of each core.
CpuSet parseCpusToProtect(std::string_view text, const ProtectOptions& options = {});
bool isAutomatic(std::string_view cpuList);

} // namespace coreshield
