#include "helper/protection/starvation_watch.h"

#include "base/text.h"
#include "helper/loop/worker.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

namespace coreshield {
namespace {

using namespace std::chrono_literals;

struct Pace {
    std::chrono::milliseconds period;
    std::chrono::milliseconds patience;
};

// The kernel's fair server, where there is one, acts within a second. It should be first.
constexpr Pace usualPace{500ms, 1500ms};
// One piece of work can need many turns in a row, as do the grace periods of RCU on PREEMPT_RT.
constexpr Pace quickPace{40ms, 80ms};
constexpr auto quickFor = 1s;

/// Once a process has threads, its table of descriptors grows only after a grace period of RCU.
/// This thread would wait for that too, to open its next file.
void makeRoomForDescriptors() {
    const FileDescriptor last(
        fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, std::min(4096L, sysconf(_SC_OPEN_MAX)) - 1));
}

bool isHelperStuck() {
    return std::ranges::any_of(threadsOf(static_cast<Pid>(getpid())), [](ThreadId thread) {
        const char state = TaskStat::read(thread).value_or(TaskStat{}).state;
        return state == 'D' || state == 'I';
    });
}

} // namespace

StarvationWatch::StarvationWatch(const Path& runtimeFolder)
    : journal_(runtimeFolder / journalName) {
    makeRoomForDescriptors();
    thread_ = startWithoutSignals([this](const std::stop_token& stop) { serve(stop); });
}

void StarvationWatch::watch(const CpuSet& cpus) {
    const std::scoped_lock lock(mutex_);
    cpus_ = cpus;
}

std::vector<Event> StarvationWatch::takeEvents() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(news_.events, {});
}

void StarvationWatch::serve(const std::stop_token& stop) {
    const auto logFailure = [](const auto& step) {
        if (const auto outcome = attempt(step); !outcome.ok()) {
            spdlog::warn("{}", outcome.message());
        }
    };
    // On PREEMPT_RT, an ordinary thread's timer is served by a kernel thread, which may be
    // starving.
    kernel().setScheduling(0, {.policy = Scheduling::fifo, .priority = 1});
    logFailure([this] { endTurn(journal_); });
    Clock::time_point lastTurn;
    for (Pace pace = usualPace;;) {
        std::unique_lock lock(mutex_);
        if (pause_.wait_for(lock, stop, pace.period, [&] { return stop.stop_requested(); })) {
            return;
        }
        const CpuSet cpus = cpus_;
        lock.unlock();
        logFailure([&] {
            const bool isStuck = isHelperStuck();
            pace = isStuck || Clock::now() < lastTurn + quickFor ? quickPace : usualPace;
            for (const StarvedThread& thread : detector_.look(
                     isStuck ? Machine::read().online : cpus, pace.patience, Clock::now())) {
                tell(thread, giveTurn(thread, journal_));
                lastTurn = Clock::now();
                pace = quickPace;
            }
        });
    }
}

/// Once a minute for each CPU, so that other events stay in the list.
void StarvationWatch::tell(const StarvedThread& thread, bool gotTurn) {
    const auto now = Clock::now();
    if (const auto [told, isFirst] = toldAt_.try_emplace(thread.stat.lastCpu, now);
        !isFirst && now - told->second < 1min) {
        return;
    }
    toldAt_[thread.stat.lastCpu] = now;
    const std::string hog = procHidesOtherUsers()
                                ? "A real-time task"
                                : fmt::format("The real-time task {} (thread {})",
                                              thread.hog.stat.name, thread.hog.id.tid);
    const std::scoped_lock lock(mutex_);
    news_.tell(
        "starvation",
        fmt::format(
            "{} kept {} off CPU {} for {}. {}", hog, thread.stat.name, thread.stat.lastCpu,
            formatDuration(static_cast<std::uint64_t>(thread.waited.count())),
            gotTurn
                ? "Kernel threads that starve there get a short turn, or the machine would hang."
                : "The kernel refuses it a turn, so the machine may hang. End that task."));
}

} // namespace coreshield
