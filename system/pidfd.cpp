#include "system/pidfd.h"

#include "base/text.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace coreshield {
namespace {

Path pidNamespaceOf(Pid tid) {
    std::error_code gone;
    return std::filesystem::read_symlink(procFile(tid, "ns/pid"), gone);
}

std::optional<Pid> innermostNumberOf(Pid tid) {
    const std::string status = readValue(procFile(tid, "status"));
    const auto numbers = split(lineAfter(status, "NSpid:"));
    return numbers.empty() ? std::nullopt : toNumber<Pid>(numbers.back());
}

} // namespace

std::optional<Pidfd> Pidfd::open(Pid pid) {
    Pidfd process;
    process.fd_ =
        std::make_shared<FileDescriptor>(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
    struct stat inode{};
    if (!*process.fd_ && (errno == EMFILE || errno == ENFILE || errno == ENOMEM)) {
        throw Error::system(fmt::format("Cannot open process {}", pid));
    }
    const auto stat = TaskStat::read({pid, pid});
    if (!stat || fstat(process.fd(), &inode) != 0 || !process.isAlive()) {
        return std::nullopt;
    }
    process.id_ = {pid, inode.st_ino, stat->startTicks};
    return process;
}

std::optional<Pidfd> Pidfd::reopen(const ProcessId& id) {
    auto process = open(id.pid);
    return process && process->id() == id ? process : std::nullopt;
}

bool Pidfd::isAlive() const {
    pollfd ended{.fd = fd(), .events = POLLIN, .revents = 0};
    return TEMP_FAILURE_RETRY(poll(&ended, 1, 0)) == 0;
}

std::optional<Pid> liveThreadOf(Pid pid) {
    for (const ThreadId thread : threadsOf(pid)) {
        if (const auto stat = TaskStat::read(thread); stat && !stat->isExiting()) {
            return thread.tid;
        }
    }
    return std::nullopt;
}

std::optional<Pid> translateFrom(Pid observer, Pid id) {
    const Path theirs = pidNamespaceOf(observer);
    if (theirs.empty() || theirs == pidNamespaceOf(static_cast<Pid>(getpid()))) {
        return id;
    }
    for (const Pid pid : allProcesses()) {
        for (const ThreadId thread :
             pidNamespaceOf(pid) == theirs ? threadsOf(pid) : std::vector<ThreadId>{}) {
            if (innermostNumberOf(thread.tid) == id) {
                return thread.tid;
            }
        }
    }
    return std::nullopt;
}

} // namespace coreshield
