#include "gui/session/machine_poller.h"

#include "base/clock.h"
#include "system/pidfd.h"
#include "system/units.h"

#include <poll.h>
#include <unistd.h>

namespace coreshield {
namespace {

/// The programs of a session or a terminal have nothing in common but where they were typed.
std::optional<WorkloadName> groupOf(Pid pid) {
    const std::string path = unitPathOf(pid);
    auto tenant = tenantOf(path);
    const bool isGroup =
        tenant && (tenant->kind != WorkloadName::Kind::Unit || tenant->name.starts_with("app-") ||
                   tenant->name.ends_with(".service"));
    return isGroup && belongsTo(*tenant, getuid(), path) ? tenant : std::nullopt;
}

} // namespace

MachinePoller::MachinePoller(Path root, CpuSet known)
    : root_(std::move(root)), online_(std::move(known)),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

void MachinePoller::wantPrograms(bool wanted) {
    if (!wantsPrograms_.exchange(wanted) && wanted) {
        wakeup_.notify();
    }
}

void MachinePoller::serve(const std::stop_token& stop) {
    using namespace std::chrono_literals;
    using Clock = std::chrono::steady_clock;
    const std::stop_callback wake(stop, [this] { wakeup_.notify(); });
    for (auto due = Clock::now(); !stop.stop_requested();) {
        const auto start = Clock::now();
        if (wantsPrograms_) {
            list();
        }
        if (start >= due) {
            (void)attempt([this] { measure(); }); // The feed reports a /proc that cannot be read.
            // With hundreds of CPUs a round takes long. It gets a fifth of one CPU at most.
            due = start + std::max<Clock::duration>(1s, 5 * (Clock::now() - start));
        }
        const auto rest = std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now());
        pollfd wakeup{.fd = wakeup_.fd(), .events = POLLIN};
        poll(&wakeup, 1, static_cast<int>(std::max(rest, 0ms).count()));
        wakeup_.clear();
    }
}

void MachinePoller::deliver(const std::function<void()>& emission) {
    QMetaObject::invokeMethod(this, emission, Qt::QueuedConnection);
}

void MachinePoller::measure() {
    if (Machine::read(root_).online != online_) {
        const Topology topology = Topology::read(root_);
        online_ = topology.machine.online;
        deliver([=, this] { Q_EMIT topologyChanged(topology); });
    }
    if (meter_) {
        deliver([this, noise = meter_->read(online_)] { Q_EMIT measured(noise); });
    } else {
        meter_.emplace();
    }
}

void MachinePoller::list() {
    const std::uint64_t now = monotonicNs();
    const double ticks = static_cast<double>(now - std::exchange(lastListNs_, now)) / 1e9 *
                         static_cast<double>(sysconf(_SC_CLK_TCK));
    const auto before = std::exchange(lastStats_, {});
    std::map<Uid, std::string> users;
    std::vector<Program> programs;
    for (const Pid pid : allProcesses()) {
        const auto stat = TaskStat::readProcess(pid);
        const bool eligible = stat && !stat->isKernelThread() &&
                              (!stat->isExiting() || liveThreadOf(pid)) && pid != 1 &&
                              pid != static_cast<Pid>(getpid());
        const auto owner = eligible ? TaskOwner::read(pid) : std::nullopt;
        if (!stat || !owner) {
            continue;
        }
        if (!users.contains(owner->uid)) {
            users[owner->uid] = userName(owner->uid);
        }
        programs.push_back({pid, *stat, owner->uid, users[owner->uid],
                            kernel().affinityOf(pid).value_or(CpuSet{})});
        programs.back().tenant = groupOf(pid);
        if (const auto old = before.find(pid); old != before.end() &&
                                               old->second.startTicks == stat->startTicks &&
                                               stat->cpuTicks >= old->second.cpuTicks) {
            // The kernel counts in whole ticks, which can make a little more than is possible.
            programs.back().load = std::min<double>(
                static_cast<double>(stat->cpuTicks - old->second.cpuTicks) / ticks, stat->threads);
        }
        lastStats_[pid] = *stat;
    }
    deliver([this, programs = std::move(programs)] { Q_EMIT listed(programs); });
}

} // namespace coreshield
