#include "helper/deadlines/marked_loops.h"

#include "base/clock.h"
#include "helper/ebpf/record_text.h"
#include "system/pidfd.h"

#include <atomic>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

namespace coreshield {
namespace {

std::uint64_t loadShared(std::uint64_t& field) {
    return std::atomic_ref(field).load();
}

bool isNamedAsMarks(const Path& link) {
    std::error_code gone;
    return std::filesystem::read_symlink(link, gone) == "/memfd:" CORE_SHIELD_MARKS_FILE
                                                        " (deleted)";
}

/// The process can swap its descriptor at any moment. So the file is held first, checked, and only
/// then opened. The seal keeps it from shrinking under the mapping.
FileDescriptor openMarks(const Path& link) {
    const FileDescriptor held(::open(link.c_str(), O_PATH | O_CLOEXEC));
    const Path own = fmt::format("/proc/self/fd/{}", held.get());
    if (struct statfs disk{}; !held || !isNamedAsMarks(own) || fstatfs(held.get(), &disk) != 0 ||
                              disk.f_type != TMPFS_MAGIC || !is_regular_file(own)) {
        return {};
    }
    FileDescriptor file(::open(own.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
    const int seals = fcntl(file.get(), F_GET_SEALS);
    return seals > 0 && (seals & F_SEAL_SHRINK) != 0 ? std::move(file) : FileDescriptor();
}

} // namespace

void MarkedLoops::find(Pid pid) {
    const Path folder = procFile(pid, "fd");
    for (const std::string& name : listFolder(folder)) {
        if (loops_.size() < maxLoops && isNamedAsMarks(folder / name)) {
            open(pid, folder / name);
        }
    }
}

void MarkedLoops::open(Pid pid, const Path& link) {
    const FileDescriptor file = openMarks(link);
    struct stat about{};
    if (!file || fstat(file.get(), &about) != 0 || loops_.contains(about.st_ino) ||
        std::cmp_not_equal(about.st_size, sizeof(core_shield_loop))) {
        return;
    }
    auto shared = mapShared<core_shield_loop>(file.get());
    const Pid inside = shared ? std::atomic_ref(shared->tid).load() : 0;
    const Pid tid = inside != 0 ? translateFrom(pid, inside).value_or(0) : 0;
    if (tid == 0 || !TaskStat::read({pid, tid})) { // A child has only inherited the descriptor.
        return;
    }
    std::array<char, sizeof(shared->name)> name{};
    std::ranges::copy(shared->name, name.begin());
    Loop loop{std::move(shared), {pid, tid}, textOf(name)};
    loop.deadlineNs = loadShared(loop.shared->deadline_ns);
    if (loop.deadlineNs == 0) { // Or it was started for this watcher, and all its cycles count.
        loop.cycles = loadShared(loop.shared->cycles);
        loop.missed = loadShared(loop.shared->missed);
        std::atomic_ref(loop.shared->worst_ns).store(0);
    }
    loops_.emplace(about.st_ino, std::move(loop));
}

MarkedLoops::Reading MarkedLoops::read(Loop& loop, std::uint64_t nowNs) {
    core_shield_loop& shared = *loop.shared;
    Reading reading{loop.thread, loop.name};
    reading.deadlineNs = loop.deadlineNs;
    if (const std::uint64_t startNs = loadShared(shared.start_ns);
        startNs != 0 && startNs < nowNs) {
        reading.openNs = nowNs - startNs;
    }
    const std::uint64_t missed = loadShared(shared.missed);
    constexpr std::uint64_t safelyKept = CORE_SHIELD_RING_SIZE / 2; // The loop goes on writing.
    if (missed - loop.missed > safelyKept) {
        reading.overwritten = missed > loop.missed ? missed - safelyKept - loop.missed : 0;
        loop.missed = missed > loop.missed ? missed - safelyKept : missed;
    }
    for (; loop.missed != missed; ++loop.missed) {
        core_shield_cycle& cycle = shared.misses[loop.missed % CORE_SHIELD_RING_SIZE];
        const Interval time{loadShared(cycle.start_ns), loadShared(cycle.end_ns)};
        if (time.toNs > nowNs && time.toNs <= monotonicNs()) { // Its events have yet to be read.
            break;
        }
        if (time.fromNs < time.toNs && time.toNs <= nowNs) {
            reading.misses.push_back(time);
        }
    }
    // A miss that is left for the next reading is a cycle of that one.
    const std::uint64_t cycles = loadShared(shared.cycles) - (missed - loop.missed);
    reading.cycles = cycles - std::min(cycles, std::exchange(loop.cycles, cycles));
    reading.worstNs = missed == loop.missed ? std::atomic_ref(shared.worst_ns).exchange(0) : 0;
    return reading;
}

std::vector<MarkedLoops::Reading>
MarkedLoops::read(std::uint64_t nowNs, const std::function<std::uint64_t(Pid)>& deadlineOf) {
    std::vector<Reading> readings;
    for (auto each = loops_.begin(); each != loops_.end();) {
        Loop& loop = each->second;
        const bool isAlive =
            exists(procFile(loop.thread.pid, fmt::format("task/{}", loop.thread.tid)));
        Reading& reading = readings.emplace_back(read(loop, isAlive ? nowNs : monotonicNs()));
        reading.openNs = isAlive ? reading.openNs : 0;
        loop.deadlineNs = isAlive ? deadlineOf(loop.thread.pid) : 0;
        std::atomic_ref(loop.shared->lease_end_ns).store(nowNs + CORE_SHIELD_LEASE_NS);
        std::atomic_ref(loop.shared->deadline_ns).store(loop.deadlineNs);
        each = loop.deadlineNs != 0 ? std::next(each) : loops_.erase(each);
    }
    return readings;
}

} // namespace coreshield
