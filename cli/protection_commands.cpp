#include "cli/commands.h"
#include "cli/console.h"
#include "cli/password.h"
#include "cli/placement.h"
#include "cli/reports.h"
#include "client/containers.h"
#include "common/allowance.h"
#include "common/kernel/kernel_status.h"
#include "common/kernel/units.h"
#include "common/recommendation.h"
#include "common/text.h"

#include <fmt/core.h>

namespace coreshield {
namespace {

void admit(Client& client, const Resident& task) {
    ask(client, &Client::admit, task.cpus, Subject::of({task.pid, task.tid}));
}

Subject subjectOf(const Options& options) {
    const auto [pid, tid] = options.task;
    const std::array given{pid != 0, tid != 0, options.unit.has_value(),
                           options.container.has_value(), options.vm.has_value()};
    if (std::ranges::count(given, true) != 1) {
        throw Error(ErrorKind::InvalidArgument,
                    "Give one of --pid, --tid, --unit, --container and --vm. See --help.");
    }
    if (options.unit) {
        return {Subject::Kind::Unit, completeUnitName(*options.unit)};
    }
    if (options.container) {
        return {Subject::Kind::Container, containerIdOf(*options.container)};
    }
    return options.vm ? Subject{Subject::Kind::Vm, std::string(trimmed(*options.vm))}
                      : Subject::of(options.task);
}

/// Returns whether all of them were admitted.
bool keep(Client& client, const std::vector<Resident>& residents) {
    bool all = true;
    for (const Resident& resident : residents) {
        if (const auto kept = attempt([&] { admit(client, resident); }); kept.error() != nullptr) {
            warn(fmt::format("{} was moved off: {}", resident.label(), kept.error()->what()));
            all = false;
        }
    }
    return all;
}

} // namespace

int protectCommand(const Options& options) {
    const Machine machine = Machine::read();
    const CpuSet cpus = parseCpusToProtect(options.cpus.value_or(""));
    machine.requireHousekeeping(cpus, {});
    const auto preview =
        attempt([&] { return Preview::of(cpus, options.protection, options.keep); });
    if (options.dryRun) {
        print(preview.value(), options.json);
        return exitDone;
    }
    Client client;
    auto status = ask<Status>(client, &Client::protect, cpus, false, options.protection);
    bool complete = true;
    if (preview.error() == nullptr) { // Otherwise the helper knew better.
        const auto& residents = preview.value().residents;
        warnOfCosts(preview.value());
        if (options.keep && residents.empty()) {
            warn("Nothing is pinned there, so nothing was kept. Use \"core-shieldctl admit\".");
        }
        if (options.keep && !residents.empty()) {
            complete = keep(client, residents);
            status = ask<Status>(client, &Client::status);
        }
        for (const Resident& resident : options.keep ? std::vector<Resident>{} : residents) {
            warn(fmt::format(
                "{} was pinned there, and has been moved off. To keep it as the workload: {}",
                resident.label(), resident.admitLine()));
        }
    }
    print(status, options.json);
    return complete && status.stateOf(cpus) == State::Protected ? exitDone : exitFailed;
}

int admitCommand(const Options& options) {
    const CpuSet cpus = Machine::read().parseCpus(options.cpus.value_or(""));
    const Subject subject = subjectOf(options);
    if (options.vm) {
        return admitVmCommand(options);
    }
    Client client;
    ask(client, &Client::admit, cpus, subject);
    warnIfLeased(client, cpus);
    console::print("Admitted {} to {}.\n", subject.label(), cpus.label());
    return exitDone;
}

int withdrawCommand(const Options& options) {
    const Subject subject = subjectOf(options);
    Client client;
    ask(client, &Client::withdraw, subject);
    console::print("Withdrew {}.\n", subject.label());
    return exitDone;
}

int allowCommand(const Options& options) {
    Client client;
    auto rows = ask<IntruderReport>(client, &Client::intruders).intruders;
    std::erase_if(rows, [&](const Intruder& row) { return row.pid != options.task.pid; });
    if (rows.empty()) {
        throw Error(
            ErrorKind::InvalidArgument,
            fmt::format("Process {} is not among the intruders. Use \"core-shieldctl admit\".",
                        options.task.pid));
    }
    const Intruder& latest = *std::ranges::max_element(rows, {}, &Intruder::lastAttempt);
    const auto allowance = Allowance::of(latest, ask<Status>(client, &Client::status));
    if (!allowance.running) {
        throw Error(ErrorKind::Failed, fmt::format("{} has ended. To start it there: {}",
                                                   latest.targetName, allowance.runLine));
    }
    admit(client, *allowance.running);
    console::print("Admitted {} to {}.\n", allowance.running->label(),
                   allowance.running->cpus.label());
    return exitDone;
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
    console::print("{}\n", released.empty() ? "There was nothing to release."
                                            : fmt::format("Released {}.", released.label()));
    if (!status.cpus.empty()) {
        console::print("Still protected: {}.\n", status.cpus.label());
    }
    return exitDone;
}

int statusCommand(const Options& options) {
    Client client;
    print(ask<Status>(client, &Client::status), options.json);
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
        print(report);
    }
    return report.whyUnavailable.empty() ? exitDone : exitFailed;
}

} // namespace coreshield
