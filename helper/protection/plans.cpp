#include "helper/protection/plans.h"

#include "base/text.h"
#include "helper/protection/admission_planner.h"
#include "helper/protection/slices.h"
#include "system/knob_search.h"
#include "system/reservation.h"
#include "system/units.h"

#include <fmt/format.h>

namespace coreshield {
namespace {

constexpr std::size_t maxWorkloadsPerProtection = 256;
constexpr std::size_t maxWorkloads = 1024; // The eBPF tables hold no more.

void requireSome(const CpuSet& cpus) {
    if (cpus.empty()) {
        throw Error(ErrorKind::InvalidArgument, "The CPU list is empty. Name at least one CPU.");
    }
    Machine::read().requireOnline(cpus);
}

/// The one protection that has any of `cpus`.
std::optional<std::size_t> overlapping(const Protections& protections, const CpuSet& cpus) {
    std::optional<std::size_t> found;
    for (std::size_t index = 0; index < protections.size(); ++index) {
        const Protection& protection = protections[index];
        if (!protection.cpus.intersects(cpus)) {
            continue;
        }
        if (protection.stage != Stage::InForce) {
            throw Error(ErrorKind::Conflict,
                        "The release of {} did not finish. Release it again first.",
                        protection.cpus.label());
        }
        if (found) {
            throw Error(ErrorKind::Conflict,
                        "The list overlaps two protections, of {} and of {}. Stay within "
                        "one, or release the other first.",
                        protections[*found].cpus.label(), protection.cpus.label());
        }
        found = index;
    }
    return found;
}

void requireJoinable(const Protection& existing, const Caller& caller,
                     const ProtectRequest& request) {
    requireWithinOrAround(request.cpus, existing.cpus);
    const bool grows = !existing.cpus.includes(request.cpus);
    const bool isOthers = existing.owner != caller.uid && caller.uid != 0;
    if (!existing.persistent && isOthers) {
        throw Error(ErrorKind::Conflict,
                    "A program of {} holds {} until it ends. Wait, or choose other CPUs.",
                    localUserName(existing.owner), existing.cpus.label());
    }
    if (grows && request.leased && !isOthers) {
        throw Error(ErrorKind::Conflict,
                    "The list overlaps the protection of {}. Stay within it, keep clear of it, or "
                    "first run \"core-shieldctl protect {}\".",
                    existing.cpus.label(), request.cpus.toString());
    }
    if (grows && isOthers) {
        throw Error(ErrorKind::Conflict,
                    "The list overlaps the protection of {}, which only \"protect\" by {} "
                    "can grow. Stay within {}, or keep clear of it.",
                    existing.cpus.label(), localUserName(existing.owner), existing.cpus.toString());
    }
    if (!existing.persistent && !request.leased && !request.cpus.includes(existing.cpus)) {
        throw Error(ErrorKind::Conflict,
                    "A running program holds {0} together. Protect all of {1}, or "
                    "wait for it to end.",
                    existing.cpus.label(), existing.cpus.toString());
    }
    if (isRevision(existing, request)) {
        requireOptions(request.options, request.cpus);
    } else if (!std::ranges::includes(existing.options, request.options)) {
        throw Error(ErrorKind::Conflict,
                    "The protection of {} has other options. Release it first.",
                    existing.cpus.label());
    } else if (grows) {
        requireOptions(existing.options, request.cpus);
    }
}

void requireRoom(const Journal& journal, const Protection& protection,
                 const std::vector<Admission>& admissions) {
    const auto added = static_cast<std::size_t>(
        std::ranges::count(admissions, Admission::Way::New, &Admission::way));
    const auto present = static_cast<std::size_t>(
        std::ranges::count_if(journal.workloads, [&](const Workload& each) {
            return each.cpus.intersects(protection.cpus);
        }));
    if (present + added > maxWorkloadsPerProtection ||
        journal.workloads.size() + added > maxWorkloads) {
        throw Error(ErrorKind::LimitExceeded,
                    "At most {} workloads can be admitted to one protection, and {} in all. "
                    "Admit a parent or a unit instead: its children follow it.",
                    maxWorkloadsPerProtection, maxWorkloads);
    }
}

bool isWhollyOwnedBy(const Admission& admission, Uid uid) {
    const Pid tid = admission.workload.tid;
    return std::ranges::all_of(tid != 0 ? std::vector{tid} : admission.processes, [&](Pid id) {
        const auto owner = TaskOwner::read(id);
        return !owner || (owner->uid == uid && !owner->mixedUids);
    });
}

/// With the name in the form that the journal has, and a number as it is outside any container.
WorkloadName normalized(WorkloadName subject, const Caller& caller) {
    using Kind = WorkloadName::Kind;
    if (subject.kind == Kind::Unit) {
        return {subject.kind, completeUnitName(subject.name)};
    }
    if (subject.kind == Kind::Container) {
        return {subject.kind, checkedContainerId(subject.name)};
    }
    if (const auto number = subject.number()) {
        const auto here = caller.pid != 0 ? translateFrom(caller.pid, *number) : number;
        if (!here || *here == 0) {
            throw noSuchProcess(*number);
        }
        subject.name = std::to_string(*here);
    } else if (subject.kind != Kind::Vm) {
        throw Error(ErrorKind::InvalidArgument,
                    "A process or thread is named by its number, not by \"{}\".",
                    printable(subject.name, 40));
    }
    return subject;
}

bool isMeantBy(const Workload& workload, const WorkloadName& subject, Uid user) {
    if (subject.kind == WorkloadName::Kind::Thread) {
        return workload.tid == subject.number();
    }
    if (subject.number() && subject.kind != WorkloadName::Kind::Container) {
        return workload.process.pid == subject.number() || workload.subject == subject;
    }
    return (workload.subject.kind == subject.kind &&
            (subject.kind == WorkloadName::Kind::Container
                 ? workload.subject.name.starts_with(subject.name)
                 : workload.subject.name == subject.name)) ||
           belongsTo(subject, user, workload.cgroup);
}

} // namespace

bool isRevision(const Protection& existing, const ProtectRequest& request) {
    return request.byRule && existing.byRule && request.cpus.includes(existing.cpus);
}

ProtectPlan planProtect(const Protections& protections, const Caller& caller,
                        const ProtectRequest& request) {
    const CpuSet& cpus = request.cpus;
    requireSome(cpus);
    ProtectPlan plan{.permission = {action::protect, {{"cpus", cpus.label()}}},
                     .existing = overlapping(protections, cpus)};
    if (plan.existing) {
        requireJoinable(protections[*plan.existing], caller, request);
        if (protections[*plan.existing].cpus.includes(cpus)) {
            return plan;
        }
    }
    requireUnclaimed(cpus);
    Machine::read().requireHousekeeping(cpus, cpusOf(protections) | foreignCpus());
    if (const auto why = whyNoCpusets()) {
        throw Error(ErrorKind::Unsupported, why->text());
    }
    if (!TaskStat::read({1, 1})) {
        throw Error(ErrorKind::Unsupported,
                    "The helper cannot see other processes in /proc, so it could not restore their "
                    "masks. Give it CAP_SYS_PTRACE, and no ProtectProc=.");
    }
    requireOptions(request.options, cpus);
    return plan;
}

AdmitRequest AdmitRequest::of(const CpuSet& cpus, WorkloadName subject, const Caller& caller) {
    AdmitRequest request{
        .cpus = cpus, .subject = normalized(std::move(subject), caller), .user = caller.uid};
    if (const auto id = request.subject.number();
        id && request.subject.kind != WorkloadName::Kind::Container) {
        const Pid pid = TaskOwner::read(*id).value_or(TaskOwner{}).pid;
        if (pid != 0 && pid != *id && request.subject.kind != WorkloadName::Kind::Thread) {
            throw Error(ErrorKind::InvalidArgument,
                        "{} is a thread. Admit it as one (--tid), or name its process, {}.", *id,
                        pid);
        }
        request.process = Pidfd::open(pid);
        if (!request.process) {
            throw noSuchProcess(*id);
        }
    }
    return request;
}

AdmitPlan planAdmit(const Journal& journal, const Caller& caller, const AdmitRequest& request) {
    requireSome(request.cpus);
    const auto index = overlapping(journal.protections, request.cpus);
    if (!index || !journal.protections[*index].cpus.includes(request.cpus)) {
        throw Error(ErrorKind::Conflict, "Protect {} before admitting a workload there.",
                    request.cpus.label());
    }
    const Protection& protection = journal.protections[*index];
    std::vector<Admission> admissions = planAdmissions(journal, request);
    requireRoom(journal, protection, admissions);
    const bool own = protection.owner == caller.uid &&
                     std::ranges::all_of(admissions, [&](const Admission& each) {
                         return isWhollyOwnedBy(each, caller.uid);
                     });
    const Workload& first = admissions.at(0).workload;
    return {.permission = {own ? action::admitOwn : action::admitAny,
                           {{"cpus", request.cpus.label()},
                            {"workload", first.subject.label()},
                            {"pid", std::to_string(first.process.pid)},
                            {"cgroup", printable(first.home.empty() ? first.cgroup : first.home)}}},
            .protection = *index,
            .admissions = std::move(admissions)};
}

WithdrawPlan planWithdraw(const Journal& journal, const Caller& caller, WorkloadName subject) {
    subject = normalized(std::move(subject), caller);
    WithdrawPlan plan;
    CpuSet cpus;
    bool own = true;
    for (const Workload& workload : journal.workloads) {
        if (isMeantBy(workload, subject, caller.uid)) {
            plan.cgroups.push_back(workload.cgroup);
            cpus = cpus | workload.cpus;
            own = own && std::ranges::any_of(journal.protections, [&](const Protection& each) {
                      return each.cpus.includes(workload.cpus) && each.owner == caller.uid;
                  });
        }
    }
    if (plan.cgroups.empty()) {
        const auto id = subject.number();
        const Workload* around = id ? journal.workloadOf(*id) : nullptr;
        throw Error(
            ErrorKind::Conflict,
            around != nullptr
                ? fmt::format("It is a part of {}. Withdraw that as a whole.",
                              around->subject.label())
                : fmt::format("No workload is admitted as {}. See \"core-shieldctl status\".",
                              subject.label()));
    }
    plan.permission = {own ? action::releaseOwn : action::releaseAny,
                       {{"cpus", fmt::format("{} from {}", cpus.label(), subject.label())}}};
    return plan;
}

ReleasePlan planRelease(const Protections& protections, const Caller& caller, const CpuSet& cpus) {
    CpuSet released;
    bool own = true;
    for (const Protection& protection : protections) {
        if (cpus.empty() || cpus.intersects(protection.cpus)) {
            released = released | (cpus.empty() ? protection.cpus : protection.cpus & cpus);
            own = own && protection.owner == caller.uid;
        }
    }
    return {
        .permission = {own ? action::releaseOwn : action::releaseAny, {{"cpus", released.label()}}},
        .cpus = released};
}

} // namespace coreshield
