#pragma once

#include "base/files.h"
#include "client/child_process.h"
#include "tools/bench/plan.h"

namespace coreshield::bench {

/// How one start of a command went.
struct Timing {
    std::uint64_t startNs = 0; // CLOCK_MONOTONIC.
    std::uint64_t endNs = 0;
    std::uint64_t userNs = 0;
    std::uint64_t systemNs = 0;
    int waitStatus = 0;
    int startError = 0;          // An errno, if it could not be started.
    std::uint32_t leftovers = 0; // Processes that it left running, and that were killed.
    Pid survivor = 0;            // One that could not be, as under sudo.
};

/// A process that starts commands and times them. They inherit its CPUs, so it is admitted once for
/// all runs. When this object or its process goes, so does a command that is still running.
/// Safe to make in a program that has threads.
class Runner {
public:
    enum class Leftovers { Stay, AreKilled };

    Runner(std::vector<Words> commands, const Plan& plan, Leftovers leftovers);
    Runner(const Runner&) = delete;
    Runner& operator=(const Runner&) = delete;
    ~Runner() { stop(); }

    Pid pid() const { return child_.pid(); }
    /// Readable when take() has an answer.
    int fd() const { return line_.get(); }
    void start(std::size_t command);
    /// Empty while the command runs.
    std::optional<Timing> take();
    /// Ends a command that is running, and the runner. Returns a process that lives on, or 0.
    Pid stop();

private:
    /// Sets `line_`.
    ChildProcess spawn(std::vector<Words> commands, const Plan& plan, Leftovers leftovers);

    FileDescriptor line_;
    ChildProcess child_;
};

} // namespace coreshield::bench
