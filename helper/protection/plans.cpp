#include "helper/protection/plans.h"

#include "common/kernel/machine.h"
#include "common/kernel/partition.h"
#include "common/text.h"
#include "common/vms/virtual_machine.h"
#include "helper/protection/cgroup_manager.h"
#include "helper/protection/read_back.h"
#include "helper/protection/systemd.h"

#include <fmt/core.h>
#include <unistd.h>

namespace coreshield {
namespace {

constexpr std::size_t maxAdmissions = 256;
constexpr std::size_t maxVmThreads = 2048; // Each is read before the caller is authorized.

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
        requireWithin(cpus, protection.cpus);
        return index;
    }
    return std::nullopt;
}

/// Admission lifts the limits of the cgroup left behind. Outside the user's own slice, those were
/// set by an administrator.
bool isUsersOwnCgroup(const std::string& cgroup, Uid uid) {
    return Systemd::isRunning() && !usesCgroupV1()
               ? cgroup.starts_with(fmt::format("/user.slice/user-{}.slice/", uid))
               : cgroup == "/";
}

void requireJoinable(const Protection& existing, const Caller& caller,
                     const ProtectRequest& request) {
    if (!existing.persistent && existing.owner != caller.uid && caller.uid != 0) {
        throw Error(ErrorKind::Conflict,
                    fmt::format("A program of {} holds {} until it ends. Wait, or choose other "
                                "CPUs.",
                                userName(existing.owner), existing.cpus.label()));
    }
    if (!existing.persistent && !request.leased && existing.cpus != request.cpus) {
        throw Error(ErrorKind::Conflict,
                    fmt::format("A running program holds {0} together. Protect all of {1}, or "
                                "wait for it to end.",
                                existing.cpus.label(), existing.cpus.toString()));
    }
    if (isRevision(existing, request)) {
        requireOptions(request.options, request.cpus);
    } else if (!std::ranges::includes(existing.options, request.options)) {
        throw Error(ErrorKind::Conflict,
                    fmt::format("The protection of {} has other options. Release it first.",
                                existing.cpus.label()));
    }
}

/// Who is to be admitted. The start time is read first, and checked again after the move, so that
/// all the facts in between are known to be about one task.
struct Candidate {
    explicit Candidate(const AdmitRequest& request)
        : label(fmt::format("{} {}", request.isThread ? "Thread" : "Process", request.id)) {
        const auto itsStat = TaskStat::read({request.id, request.id});
        const auto itsOwner = TaskOwner::read(request.id);
        if (!request.isThread && itsOwner && itsOwner->pid != request.id) {
            throw Error(
                ErrorKind::InvalidArgument,
                fmt::format("{} is a thread. Admit it as one (--tid), or name its process, {}.",
                            request.id, itsOwner->pid));
        }
        const auto itsCgroup = cgroupOf(request.id);
        if (!itsStat || !itsOwner || !itsCgroup || itsStat->isExiting()) {
            throw noSuchProcess(request.id);
        }
        stat = *itsStat;
        owner = *itsOwner;
        cgroup = *itsCgroup;
        if (stat.isKernelThread() || owner.pid == 1 || owner.pid == static_cast<Pid>(getpid())) {
            throw Error(ErrorKind::InvalidArgument,
                        fmt::format("{} ({}) is part of the system, and cannot be a workload.",
                                    label, stat.name));
        }
    }

    std::string label;
    TaskStat stat;
    TaskOwner owner;
    std::string cgroup;
};

/// It leaves out the CPUs that a thread of another process has to itself.
std::vector<Cpu> placesFor(const Journal& journal, const VirtualMachine& vm, const CpuSet& cpus) {
    CpuSet taken;
    for (const Protection& protection : journal.protections) {
        for (const Change& change : protection.changes) {
            if (change.kind == Change::Kind::Thread && change.pid != vm.pid &&
                change.cpus.size() == 1 && isLiveAdmission(change)) {
                taken = taken | (change.cpus & cpus);
            }
        }
    }
    if (cpus.size() >= vm.vcpus.size() && (cpus - taken).size() < vm.vcpus.size()) {
        throw Error(ErrorKind::Conflict,
                    fmt::format("Another process's threads have {} to themselves, which leaves too "
                                "few for the vCPUs of process {}. Choose more CPUs.",
                                taken.label(), vm.pid));
    }
    return vm.spreadOver(cpus.size() >= vm.vcpus.size() ? cpus - taken : cpus, Topology::read());
}

} // namespace

std::string homeOf(const Journal& journal, const std::string& cgroup) {
    std::vector lists{&journal.splits};
    for (const Protection& protection : journal.protections) {
        lists.push_back(&protection.changes);
    }
    for (const auto* changes : lists) {
        const auto found = std::ranges::find(*changes, cgroup, &Change::target);
        if (found != changes->end() && !found->before.empty()) {
            return found->before;
        }
    }
    return cgroup;
}

bool isRevision(const Protection& existing, const ProtectRequest& request) {
    return request.byRule && existing.byRule && existing.cpus == request.cpus;
}

bool isLiveAdmission(const Change& change) {
    return change.admits() && !threadsIn(change.target).empty();
}

Error cannotAdmitThread(std::string_view cause) {
    return {ErrorKind::Unsupported,
            fmt::format("One thread alone cannot be admitted here. {} Admit its whole process "
                        "instead.",
                        cause)};
}

ProtectPlan planProtect(const Protections& protections, const Caller& caller,
                        const ProtectRequest& request) {
    const CpuSet& cpus = request.cpus;
    requireSome(cpus);
    ProtectPlan plan{.permission = {action::protect, {{"cpus", cpus.label()}}},
                     .existing = covering(protections, cpus)};
    if (plan.existing) {
        requireJoinable(protections[*plan.existing], caller, request);
        return plan;
    }
    const Machine machine = Machine::read();
    machine.requireHousekeeping(cpus, cpusOf(protections));
    if (const auto why = whyNoCpusets()) {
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
    requireOptions(request.options, cpus);
    requireUnclaimed(cpus);
    return plan;
}

AdmitPlan planAdmit(const Journal& journal, const Caller& caller, const AdmitRequest& request) {
    requireSome(request.cpus);
    const auto index = covering(journal.protections, request.cpus);
    if (!index) {
        throw Error(ErrorKind::Conflict, fmt::format("Protect {} before admitting a process there.",
                                                     request.cpus.label()));
    }
    const Protection& protection = journal.protections[*index];
    const auto [label, stat, owner, cgroup] = Candidate(request);
    const std::string home = homeOf(journal, cgroup);
    if (printable(home, home.size()) != home) {
        throw Error(
            ErrorKind::Unsupported,
            fmt::format("{} is in a cgroup whose name is not text. Start it in another.", label));
    }
    // Only the real root has no type. Threaded children would make any other unusable.
    if (request.isThread && exists(cgroupFolder("/") / "cgroup.type")) {
        throw cannotAdmitThread("The helper runs in a container's cgroup namespace.");
    }
    if (static_cast<std::size_t>(std::ranges::count_if(protection.changes, isLiveAdmission)) >=
        maxAdmissions) {
        throw Error(
            ErrorKind::LimitExceeded,
            fmt::format("At most {} processes or threads can be admitted to one protection. "
                        "Admit a parent instead: its children follow it.",
                        maxAdmissions));
    }

    const Change change{.kind = request.isThread ? Change::Kind::Thread : Change::Kind::Admission,
                        .before = home,
                        .uid = owner.uid,
                        .pid = owner.pid,
                        .tid = request.isThread ? request.id : 0,
                        .startTicks = stat.startTicks,
                        .cpus = request.cpus};
    const auto present = std::ranges::find(protection.changes, cgroup, &Change::target);
    const bool own = protection.owner == caller.uid && owner.uid == caller.uid &&
                     !owner.mixedUids && isUsersOwnCgroup(home, caller.uid);
    return {.permission = {own ? action::admitOwn : action::admitAny,
                           {{"cpus", request.cpus.label()},
                            {"pid", std::to_string(owner.pid)},
                            {"start_ticks", std::to_string(stat.startTicks)},
                            {"cgroup", printable(home)}}},
            .protection = *index,
            .change = change,
            .label = label,
            .alreadyInside = Partition::contains(cgroup) && present != protection.changes.end() &&
                             present->kind == change.kind &&
                             (!request.isThread || present->pid == owner.pid)};
}

VmPlan planAdmitVm(const Journal& journal, const Caller& caller, const CpuSet& cpus, Pid pid) {
    requireSome(cpus);
    if (threadsOf(pid).size() > maxVmThreads) {
        throw Error(ErrorKind::LimitExceeded,
                    fmt::format("Process {} has over {} threads. Admit each vCPU's by its ID.", pid,
                                maxVmThreads));
    }
    const VirtualMachine vm = VirtualMachine::of(pid);
    VmPlan plan{.permission = planAdmit(journal, caller, {cpus, pid}).permission};
    const std::vector<Cpu> places = placesFor(journal, vm, cpus);
    for (std::size_t index = 0; index < places.size(); ++index) {
        const AdmitRequest thread{{places[index]}, vm.vcpus[index].tid, true};
        const AdmitPlan own = planAdmit(journal, caller, thread);
        // A failure could not put it back there.
        if (Partition::contains(cgroupOf(thread.id).value_or("")) && !own.alreadyInside) {
            throw Error(ErrorKind::Conflict,
                        fmt::format("Process {} is already admitted, as a whole or to other CPUs. "
                                    "Release those first.",
                                    pid));
        }
        if (own.permission.action != action::admitOwn) {
            plan.permission.action = action::admitAny;
        }
        plan.threads.push_back(thread);
    }
    return plan;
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
