#pragma once

#include "helper/protection/journal.h"
#include "helper/service/event_loop.h"

namespace coreshield {

/// Tells at once when the holder of a lease ends, or a workload's cgroup empties. Upkeep would find
/// either within a second.
class Tripwires {
public:
    Tripwires(EventLoop& loop, std::function<void()> onTrip);

    void lay(const Journal& journal);

private:
    struct Lease {
        Pidfd process;
        std::unique_ptr<EventLoop::Source> source;
    };

    void layOnLeases(const Protections& protections);

    EventLoop& loop_;
    std::function<void()> onTrip_;
    FileDescriptor inotify_;
    std::unique_ptr<EventLoop::Source> source_;
    std::map<std::uint64_t, int> watches_; // By the ID of the cgroup.
    std::map<ProcessId, Lease> leases_;
};

} // namespace coreshield
