#include "tools/bench/runner.h"

#include "base/clock.h"
#include "base/translation.h"

#include <charconv>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

namespace coreshield::bench {
namespace {

// These run after a fork in a program that has threads, so they allocate nothing.

constexpr int line = 3;
constexpr int graceMs = 1000; // From SIGTERM to SIGKILL.

std::uint64_t nanosecondsOf(const timeval& time) {
    return static_cast<std::uint64_t>((time.tv_sec * 1'000'000) + time.tv_usec) * 1000;
}

/// Orphans become this process's children, even if they have left their group or session.
void killChildren(Timing& timing) {
    for (bool goesOn = true; std::exchange(goesOn, false);) {
        pid_t ended = 0;
        while ((ended = waitpid(-1, nullptr, WNOHANG)) > 0) {
        }
        if (ended < 0) {
            break;
        }
        std::array<char, 4096> list{};
        const FileDescriptor file(open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC));
        const char* end =
            list.data() + std::max<ssize_t>(read(file.get(), list.data(), list.size()), 0);
        pid_t child = 0;
        // A number without a space behind it was cut short.
        for (auto next = std::from_chars(list.data(), end, child);
             next.ec == std::errc{} && next.ptr != end;
             next = std::from_chars(next.ptr + 1, end, child)) {
            if (kill(child, SIGKILL) == 0) {
                waitpid(child, nullptr, 0);
                ++timing.leftovers;
                goesOn = true;
            } else {
                timing.survivor = static_cast<Pid>(child);
            }
        }
    }
}

class CommandStarter {
public:
    CommandStarter() {
        sigset_t signals;
        sigfillset(&signals); // The parent ends the benchmark in good order.
        pthread_sigmask(SIG_SETMASK, &signals, nullptr);
        (void)std::signal(SIGCHLD, SIG_DFL);
        sigemptyset(&signals);
        posix_spawnattr_init(&setup_);
        posix_spawnattr_setflags(&setup_, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                              POSIX_SPAWN_SETSIGDEF);
        posix_spawnattr_setsigmask(&setup_, &signals);
        sigaddset(&signals, SIGCHLD);
        news_ = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
        sigaddset(&signals, SIGPIPE); // Qt and the console ignore it, and exec would keep that.
        posix_spawnattr_setsigdefault(&setup_, &signals);
    }

    /// Ends this process if the parent hangs up meanwhile.
    Timing time(char* const* words) {
        pid_t child = 0;
        rusage used{};
        Timing timing{.startNs = monotonicNs()};
        timing.startError = posix_spawnp(&child, words[0], nullptr, &setup_, words, environ);
        while (timing.startError == 0 &&
               wait4(child, &timing.waitStatus, WNOHANG | WUNTRACED, &used) == 0) {
            if (!awaitNews()) {
                abandon(child);
            }
        }
        timing.endNs = monotonicNs();
        timing.userNs = nanosecondsOf(used.ru_utime);
        timing.systemNs = nanosecondsOf(used.ru_stime);
        if (WIFSTOPPED(timing.waitStatus)) {
            kill(-child, SIGKILL);
        }
        return timing;
    }

private:
    bool awaitNews() const {
        std::array<pollfd, 2> sources{{{news_, POLLIN}, {line, POLLIN}}};
        poll(sources.data(), sources.size(), -1);
        signalfd_siginfo news{};
        return read(news_, &news, sizeof(news)) > 0 || sources[1].revents == 0;
    }

    [[noreturn]] static void abandon(pid_t child) {
        constexpr int stepMs = 10;
        kill(-child, SIGTERM);
        siginfo_t end{}; // It is not reaped, so that its group's ID stays its own.
        for (int ms = 0; ms < graceMs && end.si_pid == 0; ms += stepMs) {
            poll(nullptr, 0, stepMs);
            waitid(P_PID, static_cast<id_t>(child), &end, WEXITED | WNOHANG | WNOWAIT);
        }
        kill(-child, SIGKILL);
        Timing last;
        killChildren(last);
        send(line, &last, sizeof(last), MSG_NOSIGNAL);
        _exit(0);
    }

    posix_spawnattr_t setup_{};
    int news_ = -1;
};

[[noreturn]] void serve(const std::vector<std::vector<char*>>& commands, const Plan& plan,
                        Runner::Leftovers leftovers, int far) {
    const int nothing = open("/dev/null", O_RDWR);
    if (nothing < 0) {
        _exit(1);
    }
    dup2(nothing, STDIN_FILENO);
    if (!plan.showsOutput) {
        dup2(nothing, STDERR_FILENO);
    }
    if (!plan.showsOutput || plan.keepsOffStdout) {
        dup2(STDERR_FILENO, STDOUT_FILENO);
    }
    dup2(far, line);
    fcntl(line, F_SETFD, FD_CLOEXEC);
    closefrom(line + 1);
    prctl(PR_SET_NAME, "bench");
    prctl(PR_SET_CHILD_SUBREAPER, leftovers == Runner::Leftovers::AreKilled ? 1 : 0);
    CommandStarter starter;
    for (std::size_t index = 0; TEMP_FAILURE_RETRY(read(line, &index, sizeof(index))) > 0;) {
        Timing timing = starter.time(commands[index].data());
        killChildren(timing);
        send(line, &timing, sizeof(timing), MSG_NOSIGNAL);
    }
    _exit(0);
}

Error runnerHasGone() {
    return {ErrorKind::Failed,
            translate("bench", "The process that starts the commands was ended from outside.")};
}

} // namespace

Runner::Runner(std::vector<Words> commands, const Plan& plan, Leftovers leftovers)
    : child_(spawn(std::move(commands), plan, leftovers)) {}

ChildProcess Runner::spawn(std::vector<Words> commands, const Plan& plan, Leftovers leftovers) {
    const std::string failure = translate("tasks", "Cannot start a process");
    std::vector<std::vector<char*>> lists;
    for (Words& words : commands) {
        std::ranges::transform(words, lists.emplace_back(words.size() + 1).begin(),
                               [](std::string& word) { return word.data(); });
    }
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw Error::system(failure);
    }
    line_ = FileDescriptor(ends[0]);
    const FileDescriptor far(ends[1]);
    return {failure, 0, [&] { serve(lists, plan, leftovers, far.get()); }};
}

Pid Runner::stop() {
    shutdown(line_.get(), SHUT_WR);
    pollfd end{.fd = line_.get(), .events = POLLRDHUP};
    TEMP_FAILURE_RETRY(poll(&end, 1, 5 * graceMs));
    Timing last;
    recv(line_.get(), &last, sizeof(last), MSG_DONTWAIT);
    return last.survivor;
}

void Runner::start(std::size_t command) {
    if (send(line_.get(), &command, sizeof(command), MSG_NOSIGNAL) < 0) {
        throw runnerHasGone();
    }
}

std::optional<Timing> Runner::take() {
    Timing timing;
    const ssize_t bytes = recv(line_.get(), &timing, sizeof(timing), MSG_DONTWAIT);
    if (bytes == 0 || (bytes < 0 && errno != EAGAIN)) {
        throw runnerHasGone();
    }
    return bytes > 0 ? std::optional(timing) : std::nullopt;
}

} // namespace coreshield::bench
