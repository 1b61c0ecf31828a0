#pragma once

#include "system/process.h"

#include <functional>

namespace coreshield {

/// A command's process. It holds still until start(), so that it is admitted before it runs, and
/// ends unrun if this object goes first. Safe to make in a program that has threads.
class SuspendedCommand {
public:
    /// A detached one has a session of its own and no input, and so outlives a terminal.
    enum class Ties { Inherited, Detached };

    SuspendedCommand(std::vector<std::string> command, Ties ties);
    SuspendedCommand(const SuspendedCommand&) = delete;
    SuspendedCommand& operator=(const SuspendedCommand&) = delete;
    ~SuspendedCommand();

    Pid pid() const { return static_cast<Pid>(pid_); }
    /// Throws, with the errno of exec, if it cannot run. Otherwise the caller has to reap it.
    void start();
    /// Starts it, passes signals on until it ends, and returns its wait status. Meanwhile it calls
    /// `pump`, if there is one, which must return when its descriptor is readable.
    int runToEnd(const std::function<void(int wakeFd)>& pump);

private:
    std::string name_;
    FileDescriptor line_; // Carries the go-ahead there, and an errno back.
    pid_t pid_ = 0;
    bool started_ = false;
};

} // namespace coreshield
