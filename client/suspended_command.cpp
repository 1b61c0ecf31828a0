#include "client/suspended_command.h"

#include "base/text.h"
#include "base/translation.h"
#include "include/core-shield/marks.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace coreshield {
namespace {

/// Allocates nothing: another thread may have held malloc's lock at the fork.
[[noreturn]] void becomeCommand(char* const* arguments, char* const* environment,
                                SuspendedCommand::Setup setup, int line) {
    if (setup.keepsOffStdout) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
    }
    if (setup.ties == SuspendedCommand::Ties::Detached) {
        setsid();
        if (const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC); nothing >= 0) {
            dup2(nothing, STDIN_FILENO);
        }
        (void)std::signal(SIGPIPE, SIG_DFL); // Qt ignores it, and exec would keep that.
    }
    for (const auto& [from, to] :
         {std::pair(setup.input, STDIN_FILENO), std::pair(setup.output, STDOUT_FILENO),
          std::pair(setup.output, STDERR_FILENO)}) {
        if (from >= 0) {
            dup2(from, to);
        }
    }
    if (char byte = 0; TEMP_FAILURE_RETRY(read(line, &byte, 1)) == 1) {
        execvpe(arguments[0], arguments, environment);
        const int code = errno;
        send(line, &code, sizeof(code), MSG_NOSIGNAL);
    }
    _exit(1);
}

} // namespace

SuspendedCommand::SuspendedCommand(std::vector<std::string> command, Setup setup)
    : name_(printable(command.at(0))), child_(spawn(std::move(command), setup)) {}

ChildProcess SuspendedCommand::spawn(std::vector<std::string> command, Setup setup) {
    const std::string failure = translate("tasks", "Cannot start a process");
    std::vector<char*> arguments(command.size() + 1);
    std::ranges::transform(command, arguments.begin(), [](auto& word) { return word.data(); });
    std::string deadline = fmt::format("{}={}", CORE_SHIELD_DEADLINE_VARIABLE, setup.deadlineNs);
    std::vector<char*> environment(setup.deadlineNs != 0 ? 1 : 0, deadline.data());
    for (char** variable = environ; environment.empty() || environment.back() != nullptr;
         ++variable) {
        environment.push_back(*variable);
    }
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw Error::system(failure);
    }
    line_ = FileDescriptor(ends[0]);
    const FileDescriptor far(ends[1]);
    return {failure, setup.deathSignal, [&] {
                close(line_.get());
                becomeCommand(arguments.data(), environment.data(), setup, far.get());
            }};
}

void SuspendedCommand::start() {
    int code = 0;
    if (send(line_.get(), "!", 1, MSG_NOSIGNAL) != 1) {
        throw Error::system(filled(translate("tasks", "Cannot start %1"), name_));
    }
    if (TEMP_FAILURE_RETRY(read(line_.get(), &code, sizeof(code))) > 0) { // A good exec closes it.
        throw Error::system(filled(translate("tasks", "Cannot run %1"), name_), code);
    }
    child_.release();
}

int SuspendedCommand::runToEnd(const std::function<void(int)>& pump) {
    sigset_t awaited;
    sigemptyset(&awaited);
    for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) {
        sigaddset(&awaited, signal);
    }
    pthread_sigmask(SIG_BLOCK, &awaited, nullptr);
    (void)std::signal(SIGCHLD, SIG_DFL); // An inherited SIG_IGN would discard the exit status.
    start();
    const FileDescriptor pending(pump ? signalfd(-1, &awaited, SFD_CLOEXEC) : -1);
    const timespec noWait{};
    const auto child = static_cast<pid_t>(pid());
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (pump) {
            pump(pending.get());
        }
        // The terminal signals the command too, but tells only a session's leader of a hang-up.
        if (siginfo_t signal{};
            sigtimedwait(&awaited, &signal, pump ? &noWait : nullptr) > 0 &&
            (signal.si_code <= SI_USER || (signal.si_signo == SIGHUP && getsid(0) == getpid()))) {
            kill(child, signal.si_signo);
        }
    }
    return status;
}

} // namespace coreshield
