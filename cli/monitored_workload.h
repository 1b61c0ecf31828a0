#pragma once

#include "cli/commands.h"
#include "client/client.h"
#include "client/suspended_command.h"
#include "system/pidfd.h"

namespace coreshield {

/// The process that `monitor` was given, or the command that it starts.
class MonitoredWorkload {
public:
    /// `running` is the process, or 0. A command is put on `cpus`, and waits for start().
    MonitoredWorkload(const Options& options, Pid running, const CpuSet& cpus);

    /// 0 if there is none.
    Pid pid() const { return process_ ? process_->pid() : 0; }
    /// Throws as SuspendedCommand::start() does.
    void start();
    /// A sentence, the first time that it is found to have ended.
    std::optional<std::string> takeEnd();
    /// The command's, as a shell reports it, once it has ended by itself.
    std::optional<int> exitStatus() const { return exitStatus_; }
    /// Asks a command that still runs to end.
    void stop();

private:
    std::optional<SuspendedCommand> command_;
    std::optional<Client> client_; // It has admitted the command.
    std::optional<Pidfd> process_;
    std::string label_;
    bool hasEnded_ = false;
    std::optional<int> exitStatus_;
};

} // namespace coreshield
