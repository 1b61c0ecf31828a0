#pragma once

#include "base/files.h"
#include "client/child_process.h"

#include <functional>

namespace coreshield {

/// A command's process. It holds still until start(), so that it is admitted before it runs, and
/// ends unrun if this object goes first. Safe to make in a program that has threads.
class SuspendedCommand {
public:
    /// A detached one has a session of its own and no input, and so outlives a terminal.
    enum class Ties { Inherited, Detached };

    struct Setup {
        Ties ties = Ties::Inherited;
        bool keepsOffStdout = false;  // Its standard output goes to standard error.
        std::uint64_t deadlineNs = 0; // For loops that mark their cycles.
        int input = -1;               // Descriptors in place of its standard input,
        int output = -1;              // and of both its standard output and its standard error.
        int deathSignal = 0;          // For it, when the thread that made it ends.
    };

    SuspendedCommand(std::vector<std::string> command, Setup setup);

    Pid pid() const { return child_.pid(); }
    /// Throws, with the errno of exec, if it cannot run. Otherwise the caller has to reap it.
    void start();
    /// Starts it, passes signals on until it ends, and returns its wait status. Meanwhile it calls
    /// `pump`, if there is one, which must return when its descriptor is readable.
    int runToEnd(const std::function<void(int wakeFd)>& pump);

private:
    /// Sets `line_`.
    ChildProcess spawn(std::vector<std::string> command, Setup setup);

    std::string name_;
    FileDescriptor line_; // Carries the go-ahead there, and an errno back.
    ChildProcess child_;
};

} // namespace coreshield
