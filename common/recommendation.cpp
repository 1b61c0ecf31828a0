#include "common/recommendation.h"

#include "common/text.h"
#include "common/translation.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <tuple>

namespace coreshield {
namespace {

/// A busy CPU can have few events, and its programs would have to move.
constexpr double eventsPerBusyCpu = 2000;
constexpr double noticeableEvents = 100;

struct Candidate {
    /// Lower is better. The boot CPU keeps the clock, and work that cannot move.
    auto rank() const {
        return std::tuple(advice.splitsCore, advice.hasBootCpu, !advice.isolated,
                          advice.kind == CoreKind::Efficiency);
    }

    Recommendation advice;
    double cost = 0;
};

Candidate weigh(const CpuSet& cpus, const Core& core, const Machine& machine,
                const NoiseByCpu& noise) {
    Candidate candidate{{.cpus = cpus,
                         .kind = core.kind,
                         .isolated = machine.isolated.includes(cpus),
                         .hasBootCpu = cpus.contains(0),
                         .splitsCore = cpus != core.cpus}};
    for (const Cpu cpu : cpus.list()) {
        if (const auto found = noise.find(cpu); found != noise.end()) {
            const double events = found->second.eventsPerSecond();
            auto& sum = candidate.advice.eventsPerSecond;
            sum = sum.value_or(0) + events;
            candidate.advice.busy = std::max(candidate.advice.busy, found->second.busy);
            candidate.cost += events + (found->second.busy * eventsPerBusyCpu);
        }
    }
    return candidate;
}

} // namespace

std::optional<Recommendation> Recommendation::find(const Topology& topology,
                                                   const NoiseByCpu& noise, const CpuSet& taken,
                                                   const CpuSet& standing) {
    const Machine& machine = topology.machine;
    std::vector<Candidate> candidates;
    // Backwards, so that a tie goes to the core that is furthest from the boot CPU.
    for (const Core& core : std::views::reverse(topology.cores)) {
        for (const CpuSet& cpus : {core.cpus, CpuSet{core.cpus.list().back()}}) {
            if (!core.cpus.intersects(taken) && !machine.housekeeping(taken | cpus).empty()) {
                candidates.push_back(weigh(cpus, core, machine, noise));
                break;
            }
        }
    }
    if (candidates.empty()) {
        return std::nullopt;
    }
    const auto rank = std::ranges::min(candidates, {}, &Candidate::rank).rank();
    std::erase_if(candidates, [&](const Candidate& each) { return each.rank() != rank; });
    Candidate best = std::ranges::min(candidates, {}, &Candidate::cost);
    for (const Candidate& each : candidates) {
        if (each.advice.cpus == standing && each.cost <= (2 * best.cost) + noticeableEvents) {
            best = each;
        }
    }
    best.advice.rivals = candidates.size() - 1;
    return best.advice;
}

std::string Recommendation::reason() const {
    std::string text;
    if (splitsCore) {
        text = translate("advice", "No whole core can be spared. Its SMT sibling will slow it.");
    } else if (hasBootCpu) {
        text = translate("advice", "It is the only core left, though it has the boot CPU.");
    } else if (isolated) {
        text = translate("advice", "It was isolated at boot, and is not the boot CPU.");
    } else if (kind == CoreKind::Efficiency) {
        text = translate("advice", "It is an E-core: no P-core is free but the boot CPU's.");
    } else if (rivals == 0) {
        text = kind == CoreKind::Performance
                   ? translate("advice", "It is the only free P-core without the boot CPU.")
                   : translate("advice", "It is the only free core without the boot CPU.");
    } else {
        text = kind == CoreKind::Performance
                   ? translate("advice", "It is among the quietest P-cores, and not the boot CPU.")
                   : translate("advice", "It is among the quietest cores, and not the boot CPU.");
    }
    if (eventsPerSecond) {
        text +=
            " " + filled(translate("advice", "It has %1 interrupts and switches a second."),
                         formatCount(static_cast<std::uint64_t>(std::llround(*eventsPerSecond))));
    }
    if (busy > 0.5) {
        text += " " + translate("advice", "Programs keep it busy, and would have to move.");
    }
    return text;
}

} // namespace coreshield
