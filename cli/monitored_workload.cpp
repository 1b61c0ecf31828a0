#include "cli/monitored_workload.h"

#include "cli/command_status.h"
#include "cli/placement.h"

#include <poll.h>

namespace coreshield {

MonitoredWorkload::MonitoredWorkload(const Options& options, Pid running, const CpuSet& cpus) {
    if (!options.command.empty()) {
        (void)std::signal(SIGCHLD, SIG_DFL); // An inherited SIG_IGN would discard the exit status.
        const Pid pid =
            command_
                .emplace(options.command,
                         SuspendedCommand::Setup{.keepsOffStdout = options.json,
                                                 .deadlineNs = options.deadlineNs.value_or(0)})
                .pid();
        place(pid, cpus, client_);
        label_ = taskLabel(printable(Path(options.command[0]).filename().native()), {pid});
        process_ = Pidfd::open(pid);
    } else if (running != 0) {
        label_ = taskLabel(requireProcess(running), {running});
        process_ = Pidfd::open(running);
        if (!process_) {
            throw noSuchProcess(running);
        }
    }
}

void MonitoredWorkload::start() {
    if (command_) {
        command_->start();
    }
}

std::optional<std::string> MonitoredWorkload::takeEnd() {
    if (hasEnded_ || !process_ || process_->isAlive()) {
        return std::nullopt;
    }
    hasEnded_ = true;
    if (!command_) {
        return fmt::format("The workload, {}, has ended.", label_);
    }
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(static_cast<pid_t>(pid()), &status, 0));
    exitStatus_ = exitStatusOf(status);
    return fmt::format("The workload, {}, has ended with status {}.", label_, *exitStatus_);
}

void MonitoredWorkload::stop() {
    constexpr int patienceMs = 3000;
    if (!command_ || !process_ || hasEnded_) {
        return;
    }
    kill(static_cast<pid_t>(pid()), SIGTERM);
    pollfd end{.fd = process_->fd(), .events = POLLIN};
    warn(fmt::format(poll(&end, 1, patienceMs) == 1
                         ? fmt::runtime("{} was sent SIGTERM, and has ended.")
                         : fmt::runtime("{} was sent SIGTERM, and is still running."),
                     label_));
}

} // namespace coreshield
