#pragma once

#include "model/deadlines.h"

#include <map>
#include <memory>

namespace coreshield {

/// Turns the copies of stacks into frames, with this user's own access to the programs' files.
class StackUnwinder {
public:
    StackUnwinder();
    ~StackUnwinder();

    /// No copy is left afterwards. One of a process that ended unseen gives no frames.
    void unwind(Deadlines& deadlines);

private:
    class Process;

    Process& processOf(Pid pid);

    std::map<Pid, std::unique_ptr<Process>> processes_;
};

} // namespace coreshield
