#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/password.h"
#include "cli/placement.h"
#include "cli/reports.h"
#include "client/allow_plan.h"
#include "client/containers.h"
#include "client/recommendation.h"
#include "system/kernel_status.h"
#include "system/reservation.h"
#include "system/units.h"

#include <fmt/format.h>

namespace coreshield {
namespace {

WorkloadName workloadOf(const Options& options) {
    const auto [pid, tid] = options.task;
    const std::array given{pid != 0, tid != 0, options.unit.has_value(),
                           options.container.has_value(), options.vm.has_value()};
    if (std::ranges::count(given, true) != 1) {
        throw Error(ErrorKind::InvalidArgument,
                    "Give one of --pid, --tid, --unit, --container and --vm. See --help.");
    }
    if (options.unit) {
        return {WorkloadName::Kind::Unit, completeUnitName(*options.unit)};
    }
    if (options.container) {
        return {WorkloadName::Kind::Container, containerIdOf(*options.container)};
    }
    return options.vm ? WorkloadName{WorkloadName::Kind::Vm, std::string(trimmed(*options.vm))}
                      : WorkloadName::of(options.task);
}

} // namespace

int protectCommand(const Options& options) {
    const CpuSet cpus = parseCpusToProtect(options.cpus.value_or(""), options.protection);
    Machine::read().requireHousekeeping(cpus, {});
    const auto preview =
        attempt([&] { return Preview::of(cpus, options.protection, options.keep); });
    if (options.dryRun) {
        print(preview.value(), options.json);
        return exitDone;
    }
    // If the preview has failed and protecting does not, the helper knew better.
    const std::vector<PinnedTask> pinned = preview.valueOr({}).pinnedTasks;
    ProtectJob job{.cpus = cpus, .options = options.protection};
    if (options.keep) {
        std::ranges::transform(pinned, std::back_inserter(job.workloads), &PinnedTask::asWorkload);
    }
    Client client;
    const auto outcome = ask(client, job);
    warnOfCosts(preview.valueOr({}));
    if (options.keep && preview.ok() && pinned.empty()) {
        warn("Nothing is pinned there, so nothing was kept. Use \"core-shieldctl admit\".");
    }
    for (std::size_t index = 0; const PinnedTask& task : pinned) {
        if (!options.keep) {
            warn(fmt::format(
                "{} was pinned there, and has been moved off. To keep it as the workload: {}",
                task.label(), task.admitLine()));
        } else if (const Result<>& kept = outcome.admissions[index++]; !kept.ok()) {
            warn(fmt::format("{} was moved off: {}", task.label(), kept.message()));
        }
    }
    const Status status = outcome.status && job.workloads.empty()
                              ? *outcome.status
                              : ask<Status>(client, &Client::status);
    print(status, options.json);
    return !outcome.failure() && status.stateOf(cpus) == State::Protected ? exitDone : exitFailed;
}

int admitCommand(const Options& options) {
    const CpuSet cpus = Machine::read().parseCpus(options.cpus.value_or(""));
    const WorkloadName workload = workloadOf(options);
    if (options.vm) {
        return admitVmCommand(cpus, workload.name);
    }
    Client client;
    ask(client, &Client::admit, cpus, workload);
    warnIfLeased(client, cpus);
    console::print("Admitted {} to {}.\n", workload.label(), cpus.label());
    return exitDone;
}

int withdrawCommand(const Options& options) {
    const WorkloadName workload = workloadOf(options);
    Client client;
    const CpuSet before = protectedCpus();
    ask(client, &Client::withdraw, workload);
    console::print("Withdrew {}.\n", workload.label());
    if (const CpuSet released = before - protectedCpus(); !released.empty()) {
        warn(fmt::format("The protection of {} was on demand, and has ended.", released.label()));
    }
    return exitDone;
}

int allowCommand(const Options& options) {
    Client client;
    auto rows = ask<IntruderReport>(client, &Client::intruders).intruders;
    std::erase_if(rows, [&](const Intruder& row) { return row.pid != options.task.pid; });
    if (rows.empty()) {
        throw Error(ErrorKind::InvalidArgument,
                    "Process {} is not among the intruders. Use \"core-shieldctl admit\".",
                    options.task.pid);
    }
    const Intruder& latest = *std::ranges::max_element(rows, {}, &Intruder::lastAttempt);
    const auto plan = AllowPlan::of(latest, ask<Status>(client, &Client::status));
    if (!plan.running) {
        throw Error(ErrorKind::Failed, "{} has ended. To start it there: {}", latest.targetName,
                    plan.runLine);
    }
    const auto [cpus, name] = plan.running->asWorkload();
    ask(client, &Client::admit, cpus, name);
    console::print("Admitted {} to {}.\n", plan.running->label(), cpus.label());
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
