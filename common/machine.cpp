#include "common/machine.h"

#include "common/error.h"

#include <fmt/core.h>

namespace coreshield {

Machine Machine::read(const Path& root) {
    const Path folder = root / "sys/devices/system/cpu";
    const auto list = [&](const char* name) {
        return CpuSet::fromKernel(readValue(folder / name));
    };
    const CpuSet online = list("online");
    if (online.empty()) {
        throw Error(ErrorKind::Unsupported,
                    fmt::format("{}/online lists no CPU. Is /sys mounted?", folder.native()));
    }
    return {.folder = folder,
            .possible = list("possible") | online,
            .present = list("present") | online,
            .online = online,
            .isolated = list("isolated"),
            .tickless = list("nohz_full")};
}

CpuSet Machine::parseCpus(std::string_view text) const {
    CpuSet cpus = CpuSet::parse(text, present.list().back());
    requireOnline(cpus);
    return cpus;
}

void Machine::requireOnline(const CpuSet& cpus) const {
    const CpuSet absent = cpus - present;
    if (!absent.empty()) {
        throw Error(ErrorKind::InvalidArgument,
                    fmt::format("This machine has no {}. Choose from {}.", absent.label(),
                                online.toString()));
    }
    const CpuSet offline = cpus - online;
    if (!offline.empty()) {
        throw Error(ErrorKind::InvalidArgument,
                    fmt::format("{} {} offline. Choose from {}.", offline.label(),
                                offline.size() == 1 ? "is" : "are", online.toString()));
    }
}

void Machine::requireHousekeeping(const CpuSet& cpus, const CpuSet& taken) const {
    const CpuSet left = housekeeping(taken);
    if (cpus.includes(left)) {
        throw Error(ErrorKind::InvalidArgument,
                    fmt::format("Protecting {} would leave no housekeeping CPU for the rest of the "
                                "system. Leave out {}{}.",
                                cpus.label(), left.size() == 1 ? "" : "at least one of ",
                                left.label()));
    }
}

CpuSet Machine::wholeCores(const CpuSet& cpus) const {
    CpuSet whole = cpus;
    for (const Cpu cpu : cpus.list()) {
        whole = whole | CpuSet::fromKernel(readValue(
                            folder / fmt::format("cpu{}/topology/thread_siblings_list", cpu)));
    }
    return whole;
}

CpuSet Machine::protectable(const CpuSet& cpus, const CpuSet& taken) const {
    const CpuSet whole = cpus | ((wholeCores(cpus) & online) - taken);
    return housekeeping(whole | taken).empty() ? cpus : whole;
}

} // namespace coreshield
