#pragma once

#include "common/kernel/process.h"

namespace coreshield {

/// A command's process. It holds still until start(), so that it is admitted before it runs, and
/// ends unrun if this object goes first. Safe to make in a program that has threads.
class HeldCommand {
public:
    /// A detached one has a session of its own and no input, and so outlives a terminal.
    enum class Ties { Inherited, Detached };

    HeldCommand(std::vector<std::string> command, Ties ties);
    HeldCommand(const HeldCommand&) = delete;
    HeldCommand& operator=(const HeldCommand&) = delete;
    ~HeldCommand();

    Pid pid() const { return static_cast<Pid>(pid_); }
    /// Throws, with the errno of exec, if it cannot run. Otherwise the caller has to reap it.
    void start();

private:
    std::string name_;
    FileDescriptor line_; // Carries the go-ahead there, and an errno back.
    pid_t pid_ = 0;
    bool started_ = false;
};

} // namespace coreshield
