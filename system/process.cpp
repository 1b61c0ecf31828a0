#include "system/process.h"

#include "base/error.h"
#include "base/rows.h"
#include "base/text.h"
#include "base/translation.h"

#include <algorithm>
#include <fmt/format.h>

namespace coreshield {
namespace {

std::vector<Pid> numberedEntries(const Path& folder) {
    std::vector<Pid> numbers;
    for (const auto& name : listFolder(folder)) {
        if (const auto number = toNumber<Pid>(name)) {
            numbers.push_back(*number);
        }
    }
    return numbers;
}

} // namespace

std::optional<TaskStat> TaskStat::parse(std::string_view text) {
    // The name may hold anything, parentheses too, but nothing after it does.
    const auto open = text.find('(');
    const auto close = text.rfind(')');
    if (close == std::string_view::npos || open > close) {
        return std::nullopt;
    }
    const auto words = split(text.substr(close + 1));
    const auto field = [&](std::size_t number) { // Numbered as in proc(5).
        return number - 3 < words.size() ? words[number - 3] : std::string_view{};
    };
    const auto parent = toNumber<Pid>(field(4));
    const auto flags = toNumber<std::uint32_t>(field(9));
    const auto priority = toNumber<int>(field(18));
    const auto start = toNumber<std::uint64_t>(field(22));
    const auto cpu = toNumber<Cpu>(field(39));
    if (!parent || !flags || !priority || !start || !cpu) {
        return std::nullopt;
    }
    return TaskStat{.name = printable(text.substr(open + 1, close - open - 1), 64),
                    .state = field(3).front(),
                    .parent = *parent,
                    .priority = *priority,
                    .flags = *flags,
                    .startTicks = *start,
                    .lastCpu = *cpu,
                    .cpuTicks = toNumber<std::uint64_t>(field(14)).value_or(0) +
                                toNumber<std::uint64_t>(field(15)).value_or(0),
                    .threads = toNumber<std::uint32_t>(field(20)).value_or(0)};
}

std::optional<TaskStat> TaskStat::read(ThreadId thread) {
    return parse(readValue(procFile(thread.pid, fmt::format("task/{}/stat", thread.tid))));
}

std::optional<TaskStat> TaskStat::readProcess(Pid pid) {
    return parse(readValue(procFile(pid, "stat")));
}

std::optional<TaskOwner> TaskOwner::parse(std::string_view status) {
    const auto pid = toNumber<Pid>(trimmed(lineAfter(status, "Tgid:")));
    const auto uids = split(lineAfter(status, "Uid:"));
    const auto uid = uids.size() < 3 ? std::nullopt : toNumber<Uid>(uids[0]);
    if (!pid || !uid) {
        return std::nullopt;
    }
    return TaskOwner{
        .pid = *pid, .uid = *uid, .mixedUids = uids[0] != uids[1] || uids[0] != uids[2]};
}

std::optional<TaskOwner> TaskOwner::read(Pid tid) {
    return parse(readValue(procFile(tid, "status")));
}

Error noSuchProcess(Pid pid) {
    return {ErrorKind::InvalidArgument,
            filled(translate("tasks", "There is no process %1. It may have ended; check with ps."),
                   pid)};
}

std::string requireProcess(Pid pid) {
    const auto owner = TaskOwner::read(pid);
    const auto stat = TaskStat::read({pid, pid});
    if (!owner || !stat) {
        throw noSuchProcess(pid);
    }
    if (owner->pid != pid) {
        throw Error(
            ErrorKind::InvalidArgument,
            filled(translate("tasks", "%1 is a thread. Name its process, %2."), pid, owner->pid));
    }
    return stat->name;
}

std::vector<ThreadId> threadsOf(Pid pid) {
    std::vector<ThreadId> threads;
    for (const Pid tid : numberedEntries(procFile(pid, "task"))) {
        threads.push_back({pid, tid});
    }
    return threads;
}

std::vector<Pid> allProcesses() {
    return numberedEntries(kernel().root / "proc");
}

std::vector<ThreadId> allThreads() {
    std::vector<ThreadId> threads;
    for (const Pid pid : allProcesses()) {
        append(threads, threadsOf(pid));
    }
    return threads;
}

std::optional<Pid> processNamed(std::string_view name) {
    for (const Pid pid : allProcesses()) {
        if (readValue(procFile(pid, "comm")) == name) {
            if (const auto owner = TaskOwner::read(pid); owner && owner->uid == 0) {
                return pid;
            }
        }
    }
    return std::nullopt;
}

bool procHidesOtherUsers() {
    // The kernel prints the option only when it is on.
    const auto mounts = readValue(kernel().root / "proc/self/mounts");
    return std::ranges::any_of(split(mounts, "\n"), [](std::string_view line) {
        const auto words = split(line);
        return words.size() > 3 && words[1] == "/proc" &&
               words[3].find("hidepid=") != std::string_view::npos;
    });
}

} // namespace coreshield
