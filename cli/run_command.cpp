#include "cli/budget_check.h"
#include "cli/commands.h"
#include "cli/password.h"
#include "cli/reports.h"
#include "common/doctor/checks.h"
#include "common/held_command.h"
#include "common/kernel/kernel_status.h"
#include "common/kernel/machine.h"
#include "common/recommendation.h"
#include "common/search_path.h"
#include "common/text.h"

#include <csignal>
#include <fmt/core.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

namespace coreshield {
namespace {

// As a shell reports them.
constexpr int exitCannotRun = 126;
constexpr int exitNotFound = 127;
constexpr int exitSignalBase = 128;

/// The terminal signals the command too, except that it tells only a session's leader of a hang-up.
bool missedTheCommand(const siginfo_t& signal) {
    return signal.si_code <= SI_USER || (signal.si_signo == SIGHUP && getsid(0) == getpid());
}

/// Passes signals on until the command ends, and returns its exit status.
int startAndWait(HeldCommand& command, TraceWatch* watch) {
    sigset_t awaited;
    sigemptyset(&awaited);
    for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
        sigaddset(&awaited, signal);
    }
    pthread_sigmask(SIG_BLOCK, &awaited, nullptr);
    (void)std::signal(SIGCHLD, SIG_DFL); // An inherited SIG_IGN would discard the exit status.
    try {
        command.start();
    } catch (const Error& error) {
        warn(error.what());
        return error.systemCode() == ENOENT ? exitNotFound : exitCannotRun;
    }
    const auto pid = static_cast<pid_t>(command.pid());
    const FileDescriptor pending(watch != nullptr ? signalfd(-1, &awaited, SFD_CLOEXEC) : -1);
    const timespec noWait{};
    int status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (watch != nullptr) {
            watch->pump(pending.get());
        }
        siginfo_t signal{};
        if (sigtimedwait(&awaited, &signal, watch != nullptr ? &noWait : nullptr) > 0 &&
            missedTheCommand(signal)) {
            kill(pid, signal.si_signo);
        }
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : exitSignalBase + WTERMSIG(status);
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
    return status.error() == nullptr && status.value().cpus.includes(cpus);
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
    for (const doctor::Finding& now : doctor::checkSpeed(doctor::FilesOf("/"), cpus)) {
        if (std::ranges::count(before, now.evidence, &doctor::Finding::evidence) > 0) {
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
    const Machine machine = Machine::read();
    const CpuSet cpus = parseCpusToProtect(options.cpus.value_or(""));
    machine.requireHousekeeping(cpus, {});
    if (!findCommand(options.command.at(0))) { // Before a password is asked for.
        warn(fmt::format("{}: command not found.", printable(options.command[0])));
        return exitNotFound;
    }

    HeldCommand child(options.command, HeldCommand::Ties::Inherited);
    Client client;
    requireProtected(client, cpus);
    if (!protectedCpus().includes(cpus) || !options.protection.empty()) {
        const auto preview = attempt([&] { return Preview::of(cpus, options.protection); });
        ask<Status>(client, &Client::protect, cpus, true, options.protection);
        if (preview.error() == nullptr) {
            warnOfCosts(preview.value());
        }
    }
    // As the options of this protection have left it.
    const doctor::Findings slowdowns = doctor::checkSpeed(doctor::FilesOf("/"), cpus);
    for (const doctor::Finding& finding : slowdowns) {
        warn(finding.summary + " " + finding.fix);
    }
    const auto status = attempt([&] {
        ask(client, &Client::admit, cpus, Subject::of({child.pid()}));
        std::optional<BudgetCheck> check;
        if (options.budget) {
            check.emplace(*options.budget, client, cpus, child.pid());
        }
        const int exitStatus = startAndWait(child, check ? &check->watch() : nullptr);
        warnOfSlowdowns(slowdowns, cpus);
        if (!isStillProtected(cpus)) {
            const auto text =
                fmt::format("The protection of {} ended before the command did.", cpus.label());
            check ? check->watch().noteFlaw(text) : warn(text);
        }
        return check ? check->conclude(exitStatus) : exitStatus;
    });
    endLeases();
    return status.value();
}

} // namespace coreshield
