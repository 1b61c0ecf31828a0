#pragma once

#include "base/error.h"
#include "base/ids.h"

#include <csignal>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace coreshield {

/// As a shell reports it.
inline int exitStatusOf(int waitStatus) {
    constexpr int signalBase = 128;
    return WIFEXITED(waitStatus) ? WEXITSTATUS(waitStatus) : signalBase + WTERMSIG(waitStatus);
}

/// A forked process, which is killed and reaped when this object goes.
class ChildProcess {
public:
    /// The child runs `body`, and exits with 127 if that returns. In a program that has threads,
    /// `body` must not allocate. `failure` begins the error if there can be no child.
    /// It gets `deathSignal`, unless that is 0, when the calling thread ends.
    ChildProcess(const std::string& failure, int deathSignal, const auto& body) {
        const pid_t parent = getpid();
        pid_ = fork();
        if (pid_ < 0) {
            throw Error::system(failure);
        }
        if (pid_ == 0) {
            prctl(PR_SET_PDEATHSIG, deathSignal);
            if (deathSignal == 0 || getppid() == parent) { // The parent may have ended already.
                body();
            }
            _exit(127);
        }
    }
    ChildProcess(ChildProcess&& other) noexcept
        : pid_(other.pid_), isOwned_(std::exchange(other.isOwned_, false)) {}
    ~ChildProcess() { end(SIGKILL); }

    Pid pid() const { return static_cast<Pid>(pid_); }
    /// Sends `signal`, unless that is 0, and waits for the process to end.
    void end(int signal) {
        if (std::exchange(isOwned_, false)) {
            kill(pid_, signal);
            TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
        }
    }
    /// From now on it is the caller's to reap.
    void release() { isOwned_ = false; }

private:
    pid_t pid_ = 0;
    bool isOwned_ = true;
};

} // namespace coreshield
