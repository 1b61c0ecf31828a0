#include "helper/protection/exit_watcher.h"

#include "base/rows.h"
#include "system/cgroups.h"

#include <set>
#include <sys/inotify.h>
#include <unistd.h>

namespace coreshield {

ExitWatcher::ExitWatcher(EventLoop& loop, std::function<void()> onExit)
    : loop_(loop), onExit_(std::move(onExit)), inotify_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
    if (inotify_) {
        source_ = loop.watch(inotify_.get(), [this] {
            if (std::array<char, 4096> events{};
                read(inotify_.get(), events.data(), events.size()) > 0) {
                onExit_();
            }
        });
    }
}

void ExitWatcher::watch(const Journal& journal) {
    std::erase_if(watches_, [&](const auto& each) {
        const bool isGone = !contains(journal.workloads, each.first, &Workload::cgroupId);
        if (isGone) {
            inotify_rm_watch(inotify_.get(), each.second);
        }
        return isGone;
    });
    for (const Workload& workload : journal.workloads) {
        if (!watches_.contains(workload.cgroupId)) {
            const Path events = cgroupFolder(workload.cgroup) / "cgroup.events";
            watches_[workload.cgroupId] =
                inotify_add_watch(inotify_.get(), events.c_str(), IN_MODIFY);
        }
    }
    watchLeases(journal.protections);
}

void ExitWatcher::watchLeases(const Protections& protections) {
    std::set<ProcessId> wanted;
    for (const Protection& protection : protections) {
        wanted.insert(protection.leases.begin(), protection.leases.end());
    }
    std::erase_if(leases_, [&](const auto& each) { return !wanted.contains(each.first); });
    for (const ProcessId& id : wanted) {
        if (const auto process = leases_.contains(id) ? std::nullopt : Pidfd::reopen(id)) {
            leases_.emplace(id, Lease{*process, loop_.watch(process->fd(), [this, id] {
                                          leases_.erase(id);
                                          onExit_();
                                      })});
        }
    }
}

} // namespace coreshield
