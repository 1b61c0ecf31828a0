#include "cli/placement.h"

#include "cli/commands.h"
#include "cli/password.h"
#include "common/kernel/affinity.h"
#include "common/kernel/reservation.h"

#include <fmt/core.h>

namespace coreshield {

CpuSet parseOneCpu(const std::string& list, std::string_view what) {
    CpuSet cpus = Machine::read().parseCpus(list);
    if (cpus.size() != 1) {
        throw Error(ErrorKind::InvalidArgument,
                    fmt::format("{} on one CPU. Choose one of {}.", what, cpus.toString()));
    }
    return cpus;
}

void place(Pid pid, const CpuSet& cpus, std::optional<Client>& client) {
    if (protectedCpus().includes(cpus)) {
        ask(client.emplace(), &Client::admit, cpus, Subject::of({pid}));
    } else if (!setAffinity(pid, cpus)) {
        const int code = errno;
        throw Error::system("This program may not run on " + cpus.label(), code);
    }
}

void warnIfLeased(Client& client, const CpuSet& cpus) {
    const auto status =
        attempt([&] { return client.await<Status>(&Client::status, Prompt::Never); });
    for (const auto& each :
         status.error() == nullptr ? status.value().protections : std::vector<ProtectionStatus>{}) {
        if (!each.persistent && each.cpus.intersects(cpus)) {
            warn(fmt::format("The protection ends with the program that it is for. To keep it: "
                             "core-shieldctl protect {}",
                             each.cpus.toString()));
        }
    }
}

} // namespace coreshield
