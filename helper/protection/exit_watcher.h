#pragma once

#include "helper/loop/event_loop.h"
#include "helper/protection/journal.h"

namespace coreshield {

/// Tells at once when the holder of a lease ends, or a workload's cgroup empties. The reconciler
/// would find either within a second.
class ExitWatcher {
public:
    ExitWatcher(EventLoop& loop, std::function<void()> onExit);

    void watch(const Journal& journal);

private:
    struct Lease {
        Pidfd process;
        std::unique_ptr<EventLoop::Source> source;
    };

    void watchLeases(const Protections& protections);

    EventLoop& loop_;
    std::function<void()> onExit_;
    FileDescriptor inotify_;
    std::unique_ptr<EventLoop::Source> source_;
    std::map<std::uint64_t, int> watches_; // By the ID of the cgroup.
    std::map<ProcessId, Lease> leases_;
};

} // namespace coreshield
