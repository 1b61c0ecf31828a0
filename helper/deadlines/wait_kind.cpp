#include "helper/deadlines/wait_kind.h"

#include "base/rows.h"

#include <ctime>
#include <linux/futex.h>
#include <sys/syscall.h>

namespace coreshield {
namespace {

using For = WaitKind::For;

// The kernel's task states.
constexpr std::uint32_t interruptible = 0x1;
constexpr std::uint32_t stoppedTracedOrFrozen = 0x4 | 0x8 | 0x8000;
constexpr std::uint32_t onARealTimeLock = 0x1000;

constexpr int futexWaitv = 449; // These two are the same everywhere.
constexpr int futexWait = 455;

/// A mutex of the C library has the value 2 when it is contended, and a robust one a flag. Other
/// futexes may be locks too, but also what a loop waits on for its next turn.
For futexWaitOf(std::uint32_t operation, std::uint32_t value) {
    const auto command = static_cast<int>(operation) & FUTEX_CMD_MASK;
    const bool isMutex = command == FUTEX_WAIT && (value == 2 || (value & FUTEX_WAITERS) != 0);
    return isMutex || command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2 ? For::Lock
                                                                            : For::Condition;
}

/// By the numbers that i386 and 32-bit Arm share, and those of each for clock_nanosleep.
WaitKind waitOf32BitCall(int call) {
    if (contains(std::array{0, 162, 265, 267, 407}, call)) {
        return {For::Timer};
    }
    return contains(std::array{143, 221, 240, 422}, call) ? WaitKind{For::Lock}
                                                          : WaitKind{For::Device, call};
}

WaitKind waitOfCall(const cs_wait& wait) {
    switch (wait.call) {
    case SYS_clock_nanosleep:
        return {.what = (wait.arguments[1] & TIMER_ABSTIME) != 0 ? For::Clock : For::Timer,
                .site = wait.site};
    case SYS_nanosleep:
    case SYS_restart_syscall:
        return {.what = For::Timer, .site = wait.site};
    case SYS_futex:
        return {futexWaitOf(wait.arguments[1], wait.arguments[2])};
    case futexWaitv:
    case futexWait:
    case SYS_semop:
    case SYS_semtimedop:
        return {For::Condition};
    case SYS_flock:
    case SYS_fcntl:
        return {For::Lock};
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_write:
    case SYS_ioctl:
        return {For::Device, wait.call, wait.arguments[0]};
    default:
        return {For::Device, wait.call};
    }
}

/// A timer's loop may wait for a device in each cycle, and either may wait for a condition. One
/// that keeps to the clock may also sleep for a while.
unsigned weightOf(For what, bool byTimer) {
    if (what == For::Condition) {
        return byTimer ? 3 : 1;
    }
    if (what == For::Clock) {
        return 5;
    }
    return byTimer ? 4 : 2;
}

} // namespace

WaitKind WaitKind::of(const cs_wait& wait) {
    if ((wait.state & stoppedTracedOrFrozen) != 0) {
        return {For::Continuing};
    }
    if (wait.call == CS_NO_SYSTEM_CALL) {
        return {For::Page};
    }
    if ((wait.flags & CS_WAIT_IO) != 0 && (wait.state & interruptible) == 0) {
        return {For::Disk};
    }
    if ((wait.state & onARealTimeLock) != 0) {
        return {For::Lock};
    }
    if ((wait.state & interruptible) == 0) {
        return {For::Kernel};
    }
    return (wait.flags & CS_WAIT_32_BIT) != 0 ? waitOf32BitCall(wait.call) : waitOfCall(wait);
}

/// A loop can sleep in several places. Only a rare one, such as a library's retry, is not its own.
bool OwnWait::is(const WaitKind& kind) const {
    constexpr std::ptrdiff_t rarity = 4;
    if (own_.weight == 0 || !kind.isSleep() || kind.what != own_.kind.what) {
        return own_.weight > 0 && own_.kind == kind;
    }
    const auto usual = std::ranges::count(votes_, own_.kind, &Vote::kind);
    return usual < rarity || rarity * std::ranges::count(votes_, kind, &Vote::kind) >= usual;
}

const char* OwnWait::name() const {
    if (own_.kind.isSleep()) {
        return "sleep";
    }
    if (own_.weight == weightOf(own_.kind.what, true)) {
        return "timer";
    }
    return own_.kind.what == For::Condition ? "condition" : "input";
}

unsigned OwnWait::scoreOf(const WaitKind& kind) const {
    unsigned score = 0;
    for (const Vote& vote : votes_) {
        score += vote.kind == kind ? vote.weight : 0;
    }
    return score;
}

/// A lesser wait has one vote in a cycle, however often it comes. If the cycle goes on and on, the
/// thread has a new loop.
void OwnWait::learn(const WaitKind& kind, bool byTimer) {
    constexpr std::size_t mostInACycle = 128;
    const Vote vote{kind, weightOf(kind.what, byTimer)};
    sinceOwn_ = is(kind) ? 0 : sinceOwn_ + 1;
    if (sinceOwn_ > 1 && sinceOwn_ <= mostInACycle && vote.weight < own_.weight) {
        return;
    }
    votes_.at(votesCast_++ % votes_.size()) = vote;
    if (is(kind) || scoreOf(kind) > scoreOf(own_.kind)) {
        own_ = vote;
        sinceOwn_ = 0;
    }
}

} // namespace coreshield
