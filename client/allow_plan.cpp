#include "client/allow_plan.h"

#include "base/translation.h"

#include <fmt/format.h>
#include <unistd.h>

namespace coreshield {
namespace {

/// A task that started after the attempt has only the number of the one that made it.
bool startedBy(const TaskStat& stat, std::uint64_t bootNs) {
    const auto ticksPerSecond = static_cast<std::uint64_t>(sysconf(_SC_CLK_TCK));
    return stat.startTicks <= bootNs / (1'000'000'000 / ticksPerSecond);
}

/// The line is meant for a shell, and a stranger chose the path. taskset and its like only start
/// the program that was meant.
std::string commandOf(const Intruder& intruder) {
    const std::string& path = intruder.executable;
    const bool plain = std::ranges::all_of(path, [](unsigned char each) {
        return std::isalnum(each) != 0 ||
               std::string_view("/._+-").find(static_cast<char>(each)) != std::string_view::npos;
    });
    const bool launcher = path.ends_with("/taskset") || path.ends_with("/numactl") ||
                          path.ends_with("/systemd") || intruder.targetPid != intruder.pid;
    return path.starts_with('/') && plain && !launcher ? path : "";
}

} // namespace

AllowPlan AllowPlan::of(const Intruder& intruder, const Status& status) {
    const auto protection = std::ranges::find_if(
        status.protections, [&](const auto& each) { return each.cpus.intersects(intruder.asked); });
    if (protection == status.protections.end()) {
        throw Error(ErrorKind::Conflict,
                    filled(translate("tasks", "%1 asked for %2, which nothing protects now."),
                           intruder.name, intruder.asked.label()));
    }
    const CpuSet cpus = protection->cpus & intruder.asked;
    const ThreadId target{intruder.targetPid, intruder.targetTid};
    const auto stat = TaskStat::read(target);
    if (!stat || stat->isExiting() || !startedBy(*stat, intruder.lastBootNs)) {
        const std::string program = commandOf(intruder);
        return {.runLine = fmt::format("core-shieldctl run --cpus {} -- {}", cpus.toString(),
                                       program.empty() ? "COMMAND" : program),
                .program = program};
    }
    const Pid tid = target.tid != target.pid ? target.tid : 0;
    return {.running = PinnedTask{target.pid, tid, stat->name, cpus}};
}

} // namespace coreshield
