#include "base/rows.h"
#include "base/text.h"
#include "cli/budget_check.h"
#include "cli/command_status.h"
#include "cli/password.h"
#include "cli/reports.h"
#include "client/recommendation.h"
#include "client/suspended_command.h"
#include "system/kernel_status.h"
#include "system/machine.h"
#include "tools/doctor/checks.h"

#include <fmt/format.h>

namespace coreshield {
namespace {

int startAndWait(SuspendedCommand& command, TraceSession* trace) {
    const auto pump = [trace](int wakeFd) { trace->pump(wakeFd); };
    const auto status =
        attempt([&] { return command.runToEnd(trace != nullptr ? std::function(pump) : nullptr); });
    return status.ok() ? exitStatusOf(status.value()) : reportFailureToStart(*status.error());
}

/// On a new connection, as the bus may have been restarted.
void endLeases() {
    const auto outcome = attempt([] { Client().await(&Client::endLeases, Prompt::Never); });
    if (const Error* error = outcome.error()) {
        warn(fmt::format("{} Check with \"core-shieldctl status\".", error->what()));
    }
}

/// Inside a container, only the helper can see the slices.
bool isStillProtected(const CpuSet& cpus) {
    if (protectedCpus().includes(cpus)) {
        return true;
    }
    const auto status =
        attempt([] { return Client().await<Status>(&Client::status, Prompt::Never); });
    return status.valueOr({}).cpus.includes(cpus);
}

/// The kernel's files also look wrong while CPUs change hands, so the helper has the last word.
void requireProtected(Client& client, const CpuSet& cpus) {
    if (statusFromKernel().stateOf(cpus) != State::Partial) {
        return;
    }
    for (const ProtectionStatus& protection : ask<Status>(client, &Client::status).protections) {
        if (protection.cpus.intersects(cpus) && protection.state != State::Protected) {
            throw Error(ErrorKind::Failed, protection.problem);
        }
    }
}

void warnOfSlowdowns(const doctor::Findings& before, const CpuSet& cpus) {
    for (const doctor::Finding& now : doctor::checkSpeed(SystemFiles("/"), cpus)) {
        if (contains(before, now.evidence, &doctor::Finding::evidence)) {
            continue;
        }
        if (now.id == "thermal") {
            warn(fmt::format("Heat slowed {} while the command ran. {}", cpus.label(), now.fix));
        } else if (now.id == "battery") {
            warn("The machine went on its battery while the command ran.");
        }
    }
}

} // namespace

/// The protection is leased to this process, so it ends however this process does.
int runCommand(const Options& options) {
    const CpuSet cpus = parseCpusToProtect(options.cpus.value_or(""), options.protection);
    Machine::read().requireHousekeeping(cpus, {});
    const bool isTraced = BudgetCheck::isWanted(options);
    if (!isCommandFound(options.command.at(0))) {
        return exitNotFound;
    }

    SuspendedCommand child(options.command,
                           {.deadlineNs = options.budget.value_or(Budget{}).lateNs.value_or(0)});
    Client client;
    requireProtected(client, cpus);
    ProtectJob job{.leased = true,
                   .options = options.protection,
                   .workloads = {{cpus, WorkloadName::of({child.pid()})}}};
    Preview preview;
    if (!protectedCpus().includes(cpus) || !options.protection.empty()) {
        job.cpus = cpus;
        preview = attempt([&] { return Preview::of(cpus, options.protection); }).valueOr({});
    }
    const auto outcome = ask(client, job);
    warnOfCosts(preview);
    // As the options of this protection have left it.
    const doctor::Findings slowdowns = doctor::checkSpeed(SystemFiles("/"), cpus);
    for (const doctor::Finding& finding : slowdowns) {
        warn(finding.summary + " " + finding.fix);
    }
    const auto status = attempt([&] {
        outcome.admissions.front().value();
        std::optional<BudgetCheck> check;
        if (isTraced) {
            check.emplace(options, client, cpus, child.pid());
        }
        const int exitStatus = startAndWait(child, check ? &check->trace() : nullptr);
        warnOfSlowdowns(slowdowns, cpus);
        if (!isStillProtected(cpus)) {
            const auto text =
                fmt::format("The protection of {} ended before the command did.", cpus.label());
            check ? check->trace().noteFlaw(text) : warn(text);
        }
        return check ? check->conclude(exitStatus) : exitStatus;
    });
    endLeases();
    return status.value();
}

} // namespace coreshield
