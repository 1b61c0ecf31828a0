#include "helper/protection/plans.h"

#include "common/machine.h"
#include "common/partition.h"
#include "common/text.h"
#include "helper/protection/cgroup_manager.h"
#include "helper/protection/read_back.h"
#include "helper/protection/systemd.h"

#include <fmt/core.h>
#include <unistd.h>

namespace coreshield {
namespace {

constexpr std::size_t maxAdmissions = 256;

void requireSome(const CpuSet& cpus) {
    if (cpus.empty()) {
        throw Error(ErrorKind::InvalidArgument, "The CPU list is empty. Name at least one CPU.");
    }
    Machine::read().requireOnline(cpus);
}

/// The protection that covers `cpus`. Throws if one covers only some of them.
std::optional<std::size_t> covering(const Protections& protections, const CpuSet& cpus) {
    for (std::size_t index = 0; index < protections.size(); ++index) {
        const Protection& protection = protections[index];
        if (!protection.cpus.intersects(cpus)) {
            continue;
        }
        if (!protection.established) {
            throw Error(ErrorKind::Conflict,
                        fmt::format("The release of {} did not finish. Release it again first.",
                                    protection.cpus.label()));
        }
        if (!protection.cpus.includes(cpus)) {
            throw Error(
                ErrorKind::Conflict,
                fmt::format("The list overlaps the protection of {0}. Stay within {1}, keep "
                            "clear of it, or release it first.",
                            protection.cpus.label(), protection.cpus.toString()));
        }
        return index;
    }
    return std::nullopt;
}

/// A process that is already admitted keeps the home that it first came from.
std::string homeOf(const Protections& protections, const std::string& cgroup) {
    for (const Protection& protection : protections) {
        for (const Change& change : protection.changes) {
            if (change.kind == Change::Kind::Admission && change.target == cgroup) {
                return change.before;
            }
        }
    }
    return cgroup;
}

/// Admission lifts the limits of the cgroup left behind. Outside the user's own slice, those were
/// set by an administrator.
bool isUsersOwnCgroup(const std::string& cgroup, Uid uid) {
    return Systemd::isRunning() ? cgroup.starts_with(fmt::format("/user.slice/user-{}.slice/", uid))
                                : cgroup == "/";
}

} // namespace

bool isLiveAdmission(const Change& change) {
    return change.kind == Change::Kind::Admission && !processesIn(change.target).empty();
}

ProtectPlan planProtect(const Protections& protections, const Caller& caller,
                        const ProtectRequest& request) {
    const CpuSet& cpus = request.cpus;
    requireSome(cpus);
    ProtectPlan plan{.permission = {action::protect, {{"cpus", cpus.label()}}},
                     .existing = covering(protections, cpus)};
    if (plan.existing) {
        const Protection& existing = protections[*plan.existing];
        if (!existing.persistent && existing.owner != caller.uid && caller.uid != 0) {
            throw Error(ErrorKind::Conflict,
                        fmt::format("A program of {} holds {} until it ends. Wait, or choose other "
                                    "CPUs.",
                                    userName(existing.owner), existing.cpus.label()));
        }
        if (!existing.persistent && !request.leased && existing.cpus != cpus) {
            throw Error(ErrorKind::Conflict,
                        fmt::format("A running program holds {0} together. Protect all of {1}, or "
                                    "wait for it to end.",
                                    existing.cpus.label(), existing.cpus.toString()));
        }
        return plan;
    }
    const Machine machine = Machine::read();
    machine.requireHousekeeping(cpus, cpusOf(protections));
    if (const auto why = whyNoPartitions()) {
        throw Error(ErrorKind::Unsupported, why->text());
    }
    if (const auto cgroup = Partition::cgroupFor(cpus); Partition::read(cgroup).id != 0) {
        throw Error(ErrorKind::Conflict,
                    fmt::format("{} exists, but is not in the helper's journal. Move its programs "
                                "out and remove it, or reboot.",
                                cgroupFolder(cgroup).native()));
    }
    if (!TaskStat::read({1, 1})) {
        throw Error(ErrorKind::Unsupported,
                    "The helper cannot see other processes in /proc, so it could not restore their "
                    "masks. Give it CAP_SYS_PTRACE, and no ProtectProc=.");
    }
    requireUnclaimed(cpus);
    // "root" keeps load balancing among several CPUs, but isolcpus CPUs do not allow it.
    plan.partitionType =
        cpus.size() > 1 && !cpus.intersects(machine.isolated) ? "root" : "isolated";
    return plan;
}

AdmitPlan planAdmit(const Protections& protections, const Caller& caller,
                    const AdmitRequest& request) {
    requireSome(request.cpus);
    const auto index = covering(protections, request.cpus);
    if (!index) {
        throw Error(ErrorKind::Conflict, fmt::format("Protect {} before admitting a process there.",
                                                     request.cpus.label()));
    }
    const Protection& protection = protections[*index];

    // The start time is read first, and checked again after the move, so that all the facts in
    // between are known to be about one process.
    const Pid pid = request.pid;
    const auto stat = TaskStat::read({pid, pid});
    requireProcess(pid);
    const auto owner = TaskOwner::read(pid);
    const auto cgroup = cgroupOf(pid);
    if (!stat || !owner || !cgroup || stat->isExiting()) {
        throw Error(ErrorKind::InvalidArgument, fmt::format("Process {} has ended.", pid));
    }
    if (stat->isKernelThread() || pid == 1 || pid == static_cast<Pid>(getpid())) {
        throw Error(ErrorKind::InvalidArgument,
                    fmt::format("Process {} ({}) is part of the system, and cannot be a workload.",
                                pid, stat->name));
    }
    const std::string home = homeOf(protections, *cgroup);
    if (printable(home, home.size()) != home) {
        throw Error(ErrorKind::Unsupported,
                    fmt::format("Process {} is in a cgroup whose name is not text. Start it in "
                                "another.",
                                pid));
    }
    if (static_cast<std::size_t>(std::ranges::count_if(protection.changes, isLiveAdmission)) >=
        maxAdmissions) {
        throw Error(ErrorKind::LimitExceeded,
                    fmt::format("At most {} processes can be admitted to one protection. Admit a "
                                "parent instead: its children follow it.",
                                maxAdmissions));
    }

    const bool own = protection.owner == caller.uid && owner->uid == caller.uid &&
                     !owner->mixedUids && isUsersOwnCgroup(home, caller.uid);
    return {.permission = {own ? action::admitOwn : action::admitAny,
                           {{"cpus", request.cpus.label()},
                            {"pid", std::to_string(pid)},
                            {"start_ticks", std::to_string(stat->startTicks)},
                            {"cgroup", printable(home)}}},
            .protection = *index,
            .startTicks = stat->startTicks,
            .uid = owner->uid,
            .home = home,
            .alreadyInside = cgroup->starts_with(protection.cgroup + "/")};
}

ReleasePlan planRelease(const Protections& protections, const Caller& caller, const CpuSet& cpus) {
    CpuSet released;
    bool own = true;
    for (const Protection& protection : protections) {
        if (!cpus.empty() && !cpus.intersects(protection.cpus)) {
            continue;
        }
        if (!cpus.empty() && !cpus.includes(protection.cpus)) {
            throw Error(ErrorKind::Conflict,
                        fmt::format("{} were protected together. Release all of {}.",
                                    protection.cpus.label(), protection.cpus.toString()));
        }
        released = released | protection.cpus;
        own = own && protection.owner == caller.uid;
    }
    return {
        .permission = {own ? action::releaseOwn : action::releaseAny, {{"cpus", released.label()}}},
        .cpus = released};
}

} // namespace coreshield
