#include "tools/doctor/audit.h"

#include "base/clock.h"
#include "base/rows.h"
#include "base/text.h"

#include <algorithm>
#include <sys/syscall.h>
#include <unistd.h>

namespace coreshield::doctor {
namespace {

/// What a busy loop, a server or a vCPU makes by the thousand each second.
constexpr std::string_view frequentCalls =
    "all ioctl read write readv writev pread pwrite pread64 pwrite64 preadv pwritev futex poll "
    "ppoll select pselect6 "
    "epoll_wait epoll_pwait epoll_pwait2 sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg "
    "io_submit io_getevents io_uring_enter nanosleep clock_nanosleep clock_gettime sched_yield "
    "mmap munmap mprotect madvise close";

bool namesAny(const std::vector<std::string>& calls, std::string_view words) {
    const auto wanted = split(words);
    return std::ranges::find_first_of(calls, wanted) != calls.end();
}

/// The calls of `rule` that no earlier "never" rule takes from it.
std::vector<std::string> callsLeft(const AuditRule& rule, const std::vector<RankedRule>& earlier) {
    std::vector<std::string> left = rule.calls;
    for (const RankedRule& each : earlier) {
        const AuditRule& never = each.rule;
        if (never.list == "exit" && !never.records && !never.isNarrowed && !never.isWatch &&
            (never.arch.empty() || never.arch == rule.arch)) {
            std::erase_if(left, [&](const std::string& call) {
                return contains(never.calls, call) || contains(never.calls, "all");
            });
        }
    }
    return left;
}

AuditMatch matchOf(const AuditRule& rule, const std::vector<std::string>& calls) {
    if (rule.list != "exit") {
        return rule.list == "task" && !rule.records ? AuditMatch::NewTasks : AuditMatch::Nothing;
    }
    if (!rule.records || calls.empty()) {
        return AuditMatch::Exemption;
    }
    if (rule.isWatch) {
        return AuditMatch::Watch;
    }
    const bool opensAll = !rule.isNarrowed && namesAny(calls, "open openat openat2");
    // Hardly any program is 32-bit.
    if (rule.arch != "b32" && (opensAll || namesAny(calls, frequentCalls))) {
        return AuditMatch::Frequent;
    }
    return namesAny(calls, "execve execveat") ? AuditMatch::Starts : AuditMatch::Rare;
}

/// The median of a few short runs. With a descriptor of -1, an ioctl fails at once.
std::uint64_t timeCall(long number) {
    constexpr std::uint64_t callsPerRun = 8;
    std::array<std::uint64_t, 15> runs{};
    for (std::uint64_t& ns : runs) {
        const std::uint64_t start = monotonicNs();
        for (std::uint64_t call = 0; call < callsPerRun; ++call) {
            syscall(number, -1L, 0L, 0L);
        }
        ns = (monotonicNs() - start) / callsPerRun;
    }
    std::ranges::sort(runs);
    return runs[runs.size() / 2];
}

} // namespace

AuditCost AuditCost::of(const AuditRules& loaded) {
    AuditCost cost{.isEnabled = loaded.isEnabled,
                   .isLocked = loaded.isLocked,
                   .getppidNs = timeCall(SYS_getppid)};
    for (const AuditRule& rule : loaded.rules) {
        const std::vector<std::string> calls = callsLeft(rule, cost.rules);
        const AuditMatch match = matchOf(rule, calls);
        cost.rules.push_back({match, rule});
        if (match == AuditMatch::Frequent && !cost.ioctlNs && namesAny(calls, "ioctl all")) {
            cost.ioctlNs = timeCall(SYS_ioctl);
        }
    }
    std::ranges::stable_sort(cost.rules, {}, [](const RankedRule& each) {
        return std::pair(each.match, each.rule.isNarrowed);
    });
    return cost;
}

} // namespace coreshield::doctor
