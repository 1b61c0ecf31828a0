#include "cli/commands.h"
#include "cli/password.h"
#include "cli/table.h"
#include "common/json.h"
#include "common/kernel_status.h"
#include "common/machine.h"
#include "common/text.h"

#include <fmt/core.h>

namespace coreshield {
namespace {

void printJson(const Json& document) {
    fmt::print("{}\n", document.dump(2));
}

void printNotes(const char* heading, const std::vector<Note>& notes) {
    if (!notes.empty()) {
        fmt::print("\n{}\n", heading);
    }
    for (const Note& note : notes) {
        fmt::print("  - {}\n", note.summary);
        if (!note.fix.empty()) {
            fmt::print("    {}\n", note.fix);
        }
    }
}

void printProtection(const ProtectionStatus& protection) {
    fmt::print("{}: {}, for {}, until {}\n", protection.cpus.label(), nameOf(protection.state),
               userName(protection.owner),
               protection.persistent ? "released" : "the program that asked for it ends");
    if (!protection.problem.empty()) {
        fmt::print("  {}\n", protection.problem);
    }
    for (const AdmittedProcess& process : protection.admitted) {
        fmt::print("  Workload: {} (PID {})\n", process.name, process.pid);
    }
    if (protection.admitted.empty()) {
        fmt::print("  No workload yet. Start one with: core-shieldctl run --cpus {} -- COMMAND\n",
                   protection.cpus.toString());
    }
}

void printStatus(const Status& status, const Options& options) {
    if (options.json) {
        printJson(toJson(status));
        return;
    }
    if (status.protections.empty()) {
        fmt::print("No CPU is protected.\n");
    }
    std::ranges::for_each(status.protections, printProtection);
    printNotes("Kernel noise that remains:", status.remaining);
    printNotes("Not available on this machine:", status.unavailable);
}

void printIntruders(const IntruderReport& report) {
    Table table({">PID", "NAME", "USER", "OUTCOME", ">COUNT", ">ON CPU", "ASKED", "HAS", "FOR"});
    for (const Intruder& row : report.intruders) {
        const bool forOther = row.targetPid != 0 && row.targetPid != row.pid;
        table.add({std::to_string(row.pid), row.name, userName(row.uid),
                   std::string(nameOf(row.outcome)), formatCount(row.count),
                   std::to_string(row.onCpu), row.asked.toString(),
                   row.granted.empty() ? "-" : row.granted.toString(),
                   forOther ? fmt::format("{} ({})", row.targetName, row.targetPid)
                            : std::string(row.targetPid == 0 ? "-" : "itself")});
    }
    if (report.intruders.empty()) {
        fmt::print("No program has tried to get onto a protected CPU.\n");
    } else {
        table.print();
    }
    if (report.requestsForAllCpus > 0) {
        fmt::print("Requests for every CPU, which are trimmed and not listed: {}\n",
                   formatCount(report.requestsForAllCpus));
    }
    if (report.lostEvents > 0) {
        fmt::print("Attempts that were blocked but found no room in this list: {}\n",
                   formatCount(report.lostEvents));
    }
}

} // namespace

int protectCommand(const Options& options) {
    const Machine machine = Machine::read();
    const CpuSet cpus = machine.parseCpus(options.cpus.value_or(""));
    machine.requireHousekeeping(cpus, {});
    Client client;
    const auto status = ask<Status>(client, &Client::protect, cpus, false);
    printStatus(status, options);
    return status.stateOf(cpus) == State::Protected ? exitDone : exitFailed;
}

int releaseCommand(const Options& options) {
    // A CPU may have gone offline since it was protected.
    const CpuSet cpus = options.cpus
                            ? CpuSet::parse(*options.cpus, Machine::read().present.list().back())
                            : CpuSet{};
    Client client;
    const auto released = ask<CpuSet>(client, &Client::release, cpus);
    const Status status = statusFromKernel();
    if (options.json) {
        printJson({{"state", toJson(status.state)},
                   {"cpus", toJson(status.cpus)},
                   {"remaining", toJson(status.remaining)},
                   {"released", toJson(released)}});
        return exitDone;
    }
    fmt::print("{}\n", released.empty() ? "There was nothing to release."
                                        : fmt::format("Released {}.", released.label()));
    if (!status.cpus.empty()) {
        fmt::print("Still protected: {}.\n", status.cpus.label());
    }
    return exitDone;
}

int statusCommand(const Options& options) {
    Client client;
    printStatus(ask<Status>(client, &Client::status), options);
    return exitDone;
}

int intrudersCommand(const Options& options) {
    Client client;
    const auto report = ask<IntruderReport>(client, &Client::intruders);
    if (!report.whyUnavailable.empty()) {
        warn(report.whyUnavailable);
    }
    if (options.json) {
        printJson(toJson(report));
    } else if (report.whyUnavailable.empty() || !report.intruders.empty()) {
        printIntruders(report);
    }
    return report.whyUnavailable.empty() ? exitDone : exitFailed;
}

} // namespace coreshield
