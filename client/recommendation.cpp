#include "client/recommendation.h"

#include "base/text.h"
#include "base/translation.h"
#include "system/reservation.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <thread>
#include <tuple>

namespace coreshield {
namespace {

/// A busy CPU can have few events, and its programs would have to move.
constexpr double eventsPerBusyCpu = 2000;
constexpr double noticeableEvents = 100;

struct Candidate {
    /// Lower is better. The boot CPU keeps the clock, and work that cannot move.
    auto rank() const {
        return std::tuple(advice.splitsCore, advice.hasBootCpu, ~advice.speed, !advice.isolated);
    }

    Recommendation advice;
    double cost = 0;
};

Candidate weigh(const CpuSet& cpus, const Core& core, const Machine& machine,
                const NoiseByCpu& noise) {
    Candidate candidate{{.cpus = cpus,
                         .kind = core.kind,
                         .speed = core.speed,
                         .isolated = machine.isolated.includes(cpus),
                         .hasBootCpu = cpus.contains(machine.bootCpu()),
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
    best.advice.beatsSlowerCores =
        std::ranges::min(topology.cores, {}, &Core::speed).speed < best.advice.speed;
    best.advice.rivals = candidates.size() - 1;
    return best.advice;
}

CpuSet Recommendation::findCores(std::size_t count, const Topology& topology,
                                 const NoiseByCpu& noise, const CpuSet& taken) {
    const Machine& machine = topology.machine;
    std::vector<Candidate> cores;
    std::vector<CpuSet> scopes;
    for (const Core& core : std::views::reverse(topology.cores)) {
        if (!core.cpus.intersects(taken)) {
            cores.push_back(weigh(core.cpus, core, machine, noise));
            scopes.push_back(core.outer.cpus);
        }
    }
    scopes.push_back(machine.online);
    std::ranges::stable_sort(
        cores, {}, [](const Candidate& each) { return std::pair(each.rank(), each.cost); });

    // A choice is as good as its worst core. Among equals, one cache is better than several.
    using Score = std::tuple<decltype(cores[0].rank()), bool, double>;
    std::optional<std::pair<Score, CpuSet>> best;
    for (const CpuSet& scope : scopes) {
        CpuSet cpus;
        Score score{{}, &scope == &scopes.back(), 0};
        std::size_t found = 0;
        for (const Candidate& core : cores) {
            if (found < count && scope.includes(core.advice.cpus) &&
                !machine.housekeeping(taken | cpus | core.advice.cpus).empty()) {
                ++found;
                cpus = cpus | core.advice.cpus;
                std::get<0>(score) = core.rank();
                std::get<2>(score) += core.cost;
            }
        }
        if (found == count && (!best || score < best->first)) {
            best = {score, cpus};
        }
    }
    if (!best) {
        throw Error(
            ErrorKind::InvalidArgument,
            filled(translate("advice",
                             "Too few whole cores are free for auto:%1, as one must remain "
                             "for the rest of the system. Ask for fewer, or name the CPUs."),
                   count));
    }
    return best->second;
}

bool isAutomatic(std::string_view cpuList) {
    return lowerCase(trimmed(cut(cpuList, ':').first)) == "auto";
}

CpuSet parseCpusToProtect(std::string_view text, const ProtectOptions& options) {
    if (!isAutomatic(text)) {
        return Machine::read().parseCpus(text);
    }
    const auto count =
        toNumber<std::size_t>(trimmed(cut(text, ':').second.value_or("1"))).value_or(0);
    if (count == 0) {
        throw Error(
            ErrorKind::InvalidArgument,
            filled(translate("advice", "\"%1\" needs a number of cores above 0, as in auto:2."),
                   printable(text, 40)));
    }
    const Topology topology = Topology::read();
    NoiseMeter meter;
    std::this_thread::sleep_for(std::chrono::milliseconds(500));
    const CpuSet cores = Recommendation::findCores(
        count, topology, meter.read(topology.machine.online), protectedCpus() | foreignCpus());
    return has(options, ProtectOption::OfflineSibling) ? topology.machine.oneThreadPerCore(cores)
                                                       : cores;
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
    } else if (kind == CoreKind::Ordinary && beatsSlowerCores) {
        text = translate("advice", "It is among the fastest free cores, and not the boot CPU.");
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
