#include "helper/rules/exec_gate.h"

#include "base/clock.h"

#include <algorithm>
#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <sys/fanotify.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

namespace coreshield {
namespace {

std::optional<struct statx> statOf(int folder, const char* path, int flags) {
    struct statx inode{};
    const bool isFile =
        statx(folder, path, flags | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &inode) == 0 &&
        S_ISREG(inode.stx_mode);
    return isFile ? std::optional(inode) : std::nullopt;
}

/// The child. It allocates nothing: another thread may have held a lock at the fork.
class Doorman {
public:
    Doorman(int fanotify, int line) : fanotify_(fanotify), line_(line) {}

    [[noreturn]] void serve() {
        prctl(PR_SET_NAME, "core-shield-gat");
        const auto [low, high] = std::minmax(fanotify_, line_);
        close_range(0, static_cast<unsigned>(low) - 1, 0);
        close_range(static_cast<unsigned>(low) + 1, static_cast<unsigned>(high) - 1, 0);
        close_range(static_cast<unsigned>(high) + 1, ~0U, 0);
        sigevent death{};
        death.sigev_notify = SIGEV_SIGNAL;
        death.sigev_signo = SIGKILL;
        for (bool isWell = timer_create(CLOCK_MONOTONIC, &death, &timer_) == 0; isWell;) {
            std::array<pollfd, 2> ready{{{fanotify_, POLLIN, 0}, {line_, POLLIN, 0}}};
            isWell =
                windTimer() && (poll(ready.data(), ready.size(), pulseMs) >= 0 || errno == EINTR);
            if (ready[0].revents != 0) {
                announce();
            }
            isWell = isWell && (ready[1].revents == 0 || obey());
        }
        _exit(0);
    }

private:
    static constexpr std::uint64_t longestHoldNs = 1'800'000'000;
    static constexpr int pulseMs = 1000;

    struct Held {
        int ticket = -1;
        std::uint64_t sinceNs = UINT64_MAX;
    };

    bool windTimer() const {
        const std::uint64_t ns =
            std::min(std::ranges::min(held_, {}, &Held::sinceNs).sinceNs, monotonicNs()) +
            longestHoldNs;
        const itimerspec due{
            {}, {static_cast<time_t>(ns / 1'000'000'000), static_cast<long>(ns % 1'000'000'000)}};
        return timer_settime(timer_, TIMER_ABSTIME, &due, nullptr) == 0;
    }

    void allow(int ticket) const {
        const fanotify_response response{ticket, FAN_ALLOW};
        if (write(fanotify_, &response, sizeof(response)) < 0) {
            _exit(1); // That allows it too.
        }
        close(ticket);
    }

    void announce() {
        fanotify_event_metadata event{};
        if (read(fanotify_, &event, sizeof(event)) != sizeof(event) || event.fd < 0) {
            return;
        }
        const struct statx file = statOf(event.fd, "", AT_EMPTY_PATH).value_or(Inode{});
        const ExecGate::Start start{static_cast<Pid>(event.pid),
                                    event.fd,
                                    {file.stx_dev_major, file.stx_dev_minor},
                                    file.stx_ino};
        auto* place = std::ranges::find(held_, -1, &Held::ticket);
        if (place != held_.end() &&
            send(line_, &start, sizeof(start), MSG_DONTWAIT | MSG_NOSIGNAL) > 0) {
            *place = {event.fd, monotonicNs()};
        } else {
            allow(event.fd);
        }
    }

    /// False if the helper has gone.
    bool obey() {
        std::int32_t ticket = 0;
        if (read(line_, &ticket, sizeof(ticket)) != sizeof(ticket)) {
            return false;
        }
        if (auto* place = std::ranges::find(held_, ticket, &Held::ticket); place != held_.end()) {
            *place = {};
            allow(ticket);
        }
        return true;
    }

    using Inode = struct statx;

    int fanotify_;
    int line_;
    timer_t timer_{};
    std::array<Held, 64> held_{};
};

Error gateRefusal(const char* step) {
    const int code = errno;
    return {ErrorKind::Unsupported,
            std::string(step) + " failed (" + std::generic_category().message(code) + ")"};
}

} // namespace

std::optional<FileId> identify(const Path& path) {
    const auto inode = statOf(AT_FDCWD, path.c_str(), 0);
    return inode ? std::optional(FileId(inode->stx_dev_major, inode->stx_dev_minor, inode->stx_ino))
                 : std::nullopt;
}

ExecGate::ExecGate(const std::vector<Path>& files) {
    const FileDescriptor fanotify(
        fanotify_init(FAN_CLASS_CONTENT | FAN_CLOEXEC | FAN_NONBLOCK, O_RDONLY | O_CLOEXEC));
    std::array<int, 2> ends{};
    if (!fanotify || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw gateRefusal("fanotify");
    }
    line_ = FileDescriptor(ends[0]);
    const FileDescriptor far(ends[1]);
    for (const Path& file : files) { // One that cannot be marked is admitted just after its start.
        fanotify_mark(fanotify.get(), FAN_MARK_ADD, FAN_OPEN_EXEC_PERM, AT_FDCWD, file.c_str());
    }
    child_ = fork();
    if (child_ < 0) {
        throw gateRefusal("fork");
    }
    if (child_ == 0) {
        Doorman(fanotify.get(), far.get()).serve();
    }
}

ExecGate::~ExecGate() {
    kill(child_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child_, nullptr, 0));
}

std::optional<ExecGate::Start> ExecGate::take() const {
    Start start;
    return read(line_.get(), &start, sizeof(start)) == sizeof(start) ? std::optional(start)
                                                                     : std::nullopt;
}

void ExecGate::letGo(const Start& start) const {
    send(line_.get(), &start.ticket, sizeof(start.ticket), MSG_DONTWAIT | MSG_NOSIGNAL);
}

} // namespace coreshield
