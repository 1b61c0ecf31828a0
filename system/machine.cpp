#include "system/machine.h"

#include "base/error.h"
#include "base/translation.h"

#include <fmt/format.h>

namespace coreshield {

Machine Machine::read(const Path& root) {
    const Path folder = root / "sys/devices/system/cpu";
    const auto list = [&](const char* name) {
        return CpuSet::fromKernel(readValue(folder / name));
    };
    const CpuSet online = list("online");
    if (online.empty()) {
        throw Error(ErrorKind::Unsupported, "{}/online lists no CPU. Is /sys mounted?",
                    folder.native());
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
                    filled(translate("cpus", "This machine has no %1. Choose from %2."),
                           absent.label(), online.toString()));
    }
    const CpuSet offline = cpus - online;
    if (!offline.empty()) {
        throw Error(ErrorKind::InvalidArgument,
                    filled(offline.size() == 1
                               ? translate("cpus", "%1 is offline. Choose from %2.")
                               : translate("cpus", "%1 are offline. Choose from %2."),
                           offline.label(), online.toString()));
    }
}

void Machine::requireHousekeeping(const CpuSet& cpus, const CpuSet& taken) const {
    const CpuSet left = housekeeping(taken);
    if (cpus.includes(left)) {
        const auto advice = left.size() == 1 ? translate("cpus", "Leave out %1.")
                                             : translate("cpus", "Leave out at least one of %1.");
        throw Error(
            ErrorKind::InvalidArgument,
            filled(translate("cpus",
                             "Protecting %1 would leave no housekeeping CPU for the rest of the "
                             "system. %2"),
                   cpus.label(), filled(advice, left.label())));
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

CpuSet Machine::oneThreadPerCore(const CpuSet& cpus, const CpuSet& preferred) const {
    CpuSet chosen;
    for (const Cpu cpu : cpus.list()) {
        const CpuSet threads = wholeCores({cpu}) & cpus;
        chosen.insert(
            (threads.intersects(preferred) ? threads & preferred : threads).list().back());
    }
    return chosen;
}

CpuSet Machine::protectable(const CpuSet& cpus, const CpuSet& taken) const {
    const CpuSet whole = cpus | ((wholeCores(cpus) & online) - taken);
    return housekeeping(whole | taken).empty() ? cpus : whole;
}

} // namespace coreshield
