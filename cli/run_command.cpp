#include "cli/commands.h"
#include "cli/password.h"
#include "cli/reports.h"
#include "cli/search_path.h"
#include "common/kernel_status.h"
#include "common/machine.h"
#include "common/text.h"

#include <csignal>
#include <fmt/core.h>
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

/// The command's process. It holds still until start(), so that it is admitted before it runs, and
/// ends unrun if this object goes first.
class Child {
public:
    explicit Child(std::vector<std::string> command) : go_(Pipe::open()), pid_(fork()) {
        if (pid_ < 0) {
            throw Error::system("Cannot start a process");
        }
        if (pid_ == 0) {
            becomeCommand(command);
        }
    }

    Pid pid() const { return static_cast<Pid>(pid_); }

    /// Passes signals on until the command ends, and returns its exit status.
    int startAndWait() {
        sigset_t awaited;
        sigemptyset(&awaited);
        for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
            sigaddset(&awaited, signal);
        }
        pthread_sigmask(SIG_BLOCK, &awaited, nullptr);
        (void)std::signal(SIGCHLD, SIG_DFL); // An inherited SIG_IGN would discard the exit status.
        if (write(go_.writer.get(), "!", 1) != 1) {
            throw Error::system("Cannot start the command");
        }
        int status = 0;
        while (waitpid(pid_, &status, WNOHANG) == 0) {
            siginfo_t signal{};
            if (sigwaitinfo(&awaited, &signal) > 0 && missedTheCommand(signal)) {
                kill(pid_, signal.si_signo);
            }
        }
        return WIFEXITED(status) ? WEXITSTATUS(status) : exitSignalBase + WTERMSIG(status);
    }

private:
    [[noreturn]] void becomeCommand(std::vector<std::string>& command) {
        go_.writer = {};
        char byte = 0;
        if (TEMP_FAILURE_RETRY(read(go_.reader.get(), &byte, 1)) != 1) {
            _exit(exitFailed);
        }
        std::vector<char*> arguments(command.size() + 1);
        std::ranges::transform(command, arguments.begin(), [](auto& word) { return word.data(); });
        execvp(arguments[0], arguments.data());
        const int code = errno;
        warn(Error::system("Cannot run " + printable(command[0]), code).what());
        _exit(code == ENOENT ? exitNotFound : exitCannotRun);
    }

    Pipe go_;
    pid_t pid_;
};

void endLeases(Client& client) {
    const auto outcome = attempt([&] { client.await(&Client::endLeases, Prompt::Never); });
    if (const Error* error = outcome.error()) {
        warn(fmt::format("{} Check with \"core-shieldctl status\".", error->what()));
    }
}

void requireProtected(const CpuSet& cpus) {
    for (const ProtectionStatus& protection : statusFromKernel().protections) {
        if (protection.cpus.intersects(cpus) && protection.state != State::Protected) {
            throw Error(ErrorKind::Failed, protection.problem);
        }
    }
}

} // namespace

/// The protection is leased to this process's bus connection, so it ends however this process does.
int runCommand(const Options& options) {
    const Machine machine = Machine::read();
    const CpuSet cpus = machine.parseCpus(options.cpus.value_or(""));
    machine.requireHousekeeping(cpus, {});
    if (!findCommand(options.command.at(0))) { // Before a password is asked for.
        warn(fmt::format("{}: command not found.", printable(options.command[0])));
        return exitNotFound;
    }

    requireProtected(cpus);
    Child child(options.command);
    Client client;
    if (!cpusOf(findPartitions()).includes(cpus) || !options.protection.empty()) {
        const auto preview = attempt([&] { return Preview::of(cpus, options.protection); });
        ask<Status>(client, &Client::protect, cpus, true, options.protection);
        if (preview.error() == nullptr) {
            warnOfCosts(preview.value());
        }
    }
    const auto status = attempt([&] {
        ask(client, &Client::admit, cpus, ThreadId{child.pid()});
        const int exitStatus = child.startAndWait();
        if (statusFromKernel().stateOf(cpus) != State::Protected) {
            warn(fmt::format("The protection of {} ended before the command did.", cpus.label()));
        }
        return exitStatus;
    });
    endLeases(client);
    return status.value();
}

} // namespace coreshield
