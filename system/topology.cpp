#include "system/topology.h"

#include "base/text.h"

#include <algorithm>
#include <fmt/format.h>

namespace coreshield {
namespace {

/// Those that hold data and reach beyond `core`, innermost first.
std::vector<Cache> sharedCaches(const Path& folder, const CpuSet& core) {
    std::vector<Cache> caches;
    for (const std::string& name : listFolder(folder)) {
        const Path index = folder / name;
        if (!name.starts_with("index") || readValue(index / "type") == "Instruction") {
            continue;
        }
        if (auto cpus = CpuSet::fromKernel(readValue(index / "shared_cpu_list"));
            !core.includes(cpus)) {
            const std::string size = readValue(index / "size");
            caches.push_back({toNumber<unsigned>(readValue(index / "level")).value_or(0),
                              toNumber<std::uint64_t>(cut(size, 'K').first).value_or(0),
                              std::move(cpus)});
        }
    }
    std::ranges::sort(caches, {}, &Cache::level);
    return caches;
}

} // namespace

Topology Topology::read(const Path& root) {
    Topology topology{.machine = Machine::read(root)};
    const Machine& machine = topology.machine;
    const auto performance = CpuSet::fromKernel(readValue(root / "sys/devices/cpu_core/cpus"));
    const auto efficiency = CpuSet::fromKernel(readValue(root / "sys/devices/cpu_atom/cpus"));
    CpuSet placed;
    for (const Cpu cpu : machine.online.list()) {
        if (placed.contains(cpu)) {
            continue;
        }
        const Path folder = machine.folder / fmt::format("cpu{}", cpu);
        const auto socket = toNumber<int>(readValue(folder / "topology/physical_package_id"));
        Core core{.cpus = (machine.wholeCores({cpu}) & machine.online) - placed,
                  .socket = std::max(socket.value_or(0), 0)};
        if (efficiency.contains(cpu)) {
            core.kind = CoreKind::Efficiency;
        } else if (performance.contains(cpu)) {
            core.kind = CoreKind::Performance;
            core.speed = 1; // Intel's P-cores differ a little in capacity among themselves.
        } else {
            core.speed = toNumber<unsigned>(readValue(folder / "cpu_capacity")).value_or(0);
        }
        if (const auto caches = sharedCaches(folder / "cache", core.cpus); !caches.empty()) {
            core.outer = caches.back();
            core.inner = caches.size() > 1 ? caches[caches.size() - 2] : Cache{};
        }
        placed = placed | core.cpus;
        topology.cores.push_back(std::move(core));
    }
    return topology;
}

} // namespace coreshield
