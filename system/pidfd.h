#pragma once

#include "system/process.h"

#include <memory>

namespace coreshield {

/// What finds a process again after its pidfd was closed, as across a restart of the helper.
struct ProcessId {
    static void fields(auto& self, auto&& visit) {
        visit("pid", self.pid);
        visit("inode", self.inode);
        visit("start_ticks", self.startTicks);
    }

    auto operator<=>(const ProcessId&) const = default;

    Pid pid = 0;
    std::uint64_t inode = 0; // Of its pidfds. From Linux 6.9 on, no other process has the same.
    std::uint64_t startTicks = 0;
};

/// A hold on one process, which no later one with its PID can be mistaken for. What is read from
/// /proc under its PID is known to be about it if isAlive() is true afterwards.
class Pidfd {
public:
    /// Both are empty if the process has ended.
    static std::optional<Pidfd> open(Pid pid);
    static std::optional<Pidfd> reopen(const ProcessId& id);

    const ProcessId& id() const { return id_; }
    Pid pid() const { return id_.pid; }
    /// Whether any of its threads still runs.
    bool isAlive() const;
    /// It becomes readable when the process ends.
    int fd() const { return fd_->get(); }

private:
    Pidfd() = default;

    ProcessId id_;
    std::shared_ptr<FileDescriptor> fd_;
};

/// A thread that has not exited: the first, unless that has gone before the others.
std::optional<Pid> liveThreadOf(Pid pid);

/// The number here of the task that the process `observer` knows as `id`, which differs if that is
/// in a container. Empty if there is no such task.
std::optional<Pid> translateFrom(Pid observer, Pid id);

} // namespace coreshield
