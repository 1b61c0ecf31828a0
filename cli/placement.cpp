#include "cli/placement.h"

#include "cli/commands.h"
#include "cli/password.h"
#include "system/reservation.h"

#include <fmt/format.h>

namespace coreshield {

CpuSet parseOneCpu(const std::string& list, std::string_view what) {
    CpuSet cpus = Machine::read().parseCpus(list);
    if (cpus.size() != 1) {
        throw Error(ErrorKind::InvalidArgument, "{} one CPU. Choose one of {}.", what,
                    cpus.toString());
    }
    return cpus;
}

void place(Pid pid, const CpuSet& cpus, std::optional<Client>& client) {
    if (protectedCpus().includes(cpus)) {
        ask(client.emplace(), &Client::admit, cpus, WorkloadName::of({pid}));
    } else if (!kernel().setAffinity(pid, cpus)) {
        const int code = errno;
        throw Error::system("This program may not run on " + cpus.label(), code);
    }
}

void warnIfLeased(Client& client, const CpuSet& cpus) {
    const auto status =
        attempt([&] { return client.await<Status>(&Client::status, Prompt::Never); });
    for (const auto& each : status.valueOr({}).protections) {
        if (!each.persistent && each.cpus.intersects(cpus)) {
            warn(fmt::format("The protection ends with the program that it is for. To keep it: "
                             "core-shieldctl protect {}",
                             each.cpus.toString()));
        }
    }
}

void startTrace(TraceSession& trace, const CpuSet& cpus, Pid workload,
                const TraceOptions& options) {
    withPassword([&] {
        for (const Note& note : trace.start(cpus, workload, options)) {
            warn(note.text());
        }
    });
}

} // namespace coreshield
