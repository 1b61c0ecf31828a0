#include "helper/rules/rule_matching.h"

#include "base/rows.h"
#include "system/knob_search.h"
#include "system/units.h"
#include "system/virtual_machine.h"

#include <algorithm>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

namespace coreshield {
namespace {

bool isScript(const Path& path) {
    const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::array<char, 2> start{};
    return pread(file.get(), start.data(), start.size(), 0) == 2 && start == std::array{'#', '!'};
}

bool isAdmitted(const Journal& journal, Pid tid) {
    return journal.workloadOf(tid) != nullptr;
}

/// A rule that can apply, with what its names mean at this moment.
struct Resolved {
    /// Whether the process is in the rule's unit or container, if it names one.
    bool surrounds(Pid pid) const { return !tenant || belongsTo(*tenant, uid, unitPathOf(pid)); }

    const Rule* rule;
    std::optional<Uid> uid;
    std::optional<FileId> file;
    std::optional<WorkloadName> tenant;
};

/// Rules for threads come first, and rule out any for the whole of the same program.
std::vector<Resolved> resolve(const std::vector<Rule>& rules, const Journal& journal) {
    std::vector<Resolved> all;
    for (const Rule& rule : rules) {
        if (!rule.admits() ||
            (!rule.whileRunning && lastingProtection(journal, rule.cpus) == nullptr)) {
            continue;
        }
        const Resolved each{&rule, rule.uid, identify(rule.executable), rule.tenant()};
        if ((each.uid || rule.user.empty()) && (each.file || rule.executable.empty())) {
            all.push_back(each);
        }
    }
    std::ranges::stable_partition(all,
                                  [](const Resolved& each) { return !each.rule->thread.empty(); });
    return all;
}

bool isForWholeTenant(const Resolved& each) {
    return !each.file && each.rule->thread.empty();
}

Match matchOf(const Rule& rule, const Pidfd& process, const WorkloadName& subject) {
    return {rule, {.cpus = rule.cpus, .subject = subject, .process = process}, process.pid()};
}

void matchThreads(std::vector<Match>& matches, const Journal& journal, const Rule& rule,
                  const Pidfd& process) {
    for (const ThreadId thread : threadsOf(process.pid())) {
        const auto stat = TaskStat::read(thread);
        const auto sameThread = [&](const Match& each) {
            return each.request.subject == WorkloadName::of(thread);
        };
        if (stat && stat->name == rule.thread && !isAdmitted(journal, thread.tid) &&
            std::ranges::none_of(matches, sameThread)) {
            matches.push_back(matchOf(rule, process, WorkloadName::of(thread)));
        }
    }
}

void matchProcess(std::vector<Match>& matches, const Journal& journal,
                  const std::vector<Resolved>& rules, Pid pid) {
    const auto fitting = [&] {
        std::vector<const Rule*> found;
        const auto owner = TaskOwner::read(pid);
        for (const Resolved& each : rules) {
            if (owner && !isForWholeTenant(each) &&
                (!each.file || (owner->uid == each.uid && !owner->mixedUids &&
                                identify(procFile(pid, "exe")) == each.file)) &&
                each.surrounds(pid)) {
                found.push_back(each.rule);
            }
        }
        return found;
    };
    // Few fit. Those are read again under a pidfd, so that all is known to be about one process.
    const auto process = fitting().empty() ? std::nullopt : Pidfd::open(pid);
    const auto found = process ? fitting() : std::vector<const Rule*>{};
    if (!process || found.empty()) {
        return;
    }
    if (found.front()->thread.empty() && !isAdmitted(journal, pid)) {
        matches.push_back(matchOf(*found.front(), *process, WorkloadName::of({pid})));
    }
    for (const Rule* rule : found) {
        if (!rule->thread.empty()) {
            matchThreads(matches, journal, *rule, *process);
        }
    }
}

/// Not while libvirt has yet to place them, nor if the only ones left out are pinned elsewhere.
bool hasVcpusToAdmit(const Journal& journal, const VirtualMachine& vm) {
    const auto isUnplaced = [](const Vcpu& vcpu) {
        return cgroupOf(vcpu.tid).value_or("").ends_with("/emulator");
    };
    const auto isIn = [&](const Vcpu& vcpu) { return isAdmitted(journal, vcpu.tid); };
    return std::ranges::none_of(vm.vcpus, isUnplaced) &&
           (std::ranges::none_of(vm.vcpus, isIn) ||
            std::ranges::any_of(
                vm.vcpus, [&](const Vcpu& vcpu) { return !isIn(vcpu) && vcpu.cpus.size() > 1; }));
}

/// Anyone can give a process a VM's name, so outside a manager's cgroups it must be the user's.
void matchVm(std::vector<Match>& matches, const Journal& journal, const Resolved& rule,
             const std::vector<Pid>& candidates) {
    const auto path = findRunning({WorkloadName::Kind::Vm, rule.rule->vm}, rule.uid);
    for (const Pid pid : path ? processesOfUnit(*path) : candidates) {
        const auto process = path || VirtualMachine::nameOf(pid, "") == rule.rule->vm
                                 ? Pidfd::open(pid)
                                 : std::nullopt;
        const auto vm =
            attempt([&] { return process ? VirtualMachine::of(pid) : VirtualMachine{}; });
        if (process && vm.ok() && (path || vm.value().uid == rule.uid.value_or(0)) &&
            hasVcpusToAdmit(journal, vm.value())) {
            matches.push_back(
                matchOf(*rule.rule, *process, {WorkloadName::Kind::Vm, rule.rule->vm}));
        }
    }
}

void matchTenant(std::vector<Match>& matches, const Journal& journal, const Resolved& rule,
                 const WorkloadName& tenant) {
    const auto path = findRunning(tenant, rule.uid);
    const auto pids = path ? processesOfUnit(*path) : std::vector<Pid>{};
    if (path && !pids.empty() &&
        (usesCgroupV1() ? !isAdmitted(journal, pids.front())
                        : journal.workloadAt(*path) == nullptr)) {
        matches.push_back({*rule.rule,
                           {.cpus = rule.rule->cpus, .subject = tenant, .user = rule.uid},
                           pids.front()});
    }
}

} // namespace

void requireUsable(const Rule& rule) {
    const Machine machine = Machine::read();
    machine.requireOnline(rule.cpus);
    if (rule.kind == Rule::Kind::Protect) {
        machine.requireHousekeeping(rule.cpus, {});
        requireOptions(parseOptions(rule.options), rule.cpus);
        return;
    }
    if (!rule.user.empty() && !rule.uid) {
        throw Error(ErrorKind::InvalidArgument,
                    "There is no user \"{}\". Give an account's name or number.", rule.user);
    }
    if (rule.whileRunning) {
        machine.requireHousekeeping(rule.cpus, {});
    }
    if (!rule.executable.empty() && !identify(rule.executable)) {
        throw Error(ErrorKind::InvalidArgument, "There is no program at {}. Check the path.",
                    rule.executable);
    }
    if (isScript(rule.executable)) {
        throw Error(ErrorKind::InvalidArgument,
                    "{} is a script, and the kernel runs its interpreter instead. Name the "
                    "program that it execs, or use \"core-shieldctl run\".",
                    rule.executable);
    }
}

std::string obstacleTo(const Rule& rule, std::span<const Rule> rules) {
    const auto outcome = attempt([&] {
        requireNoOverlap(rule, rules.first(rule.number - 1));
        requireUsable(rule);
    });
    return outcome.message();
}

void requireNoOverlap(const Rule& rule, std::span<const Rule> earlier) {
    for (const Rule& other : earlier) {
        if (other.overlaps(rule)) {
            throw Error(ErrorKind::Conflict,
                        "It overlaps rule {} ({}). Remove that first, or edit it in {}.",
                        other.number, other.describe(), rulesFile);
        }
    }
}

const Protection* lastingProtection(const Journal& journal, const CpuSet& cpus) {
    const auto found = std::ranges::find_if(journal.protections, [&](const Protection& each) {
        return each.persistent && each.stage == Stage::InForce && each.cpus.includes(cpus);
    });
    return found != journal.protections.end() ? &*found : nullptr;
}

std::vector<ExpectedWorkload> expectationsOf(const std::vector<Rule>& rules,
                                             const Journal& journal) {
    std::vector<ExpectedWorkload> expected;
    for (const Resolved& each : resolve(rules, journal)) {
        if (each.tenant && isForWholeTenant(each) && each.rule->container.empty()) {
            expected.push_back({*each.tenant, each.uid, each.rule->cpus});
        }
    }
    return expected;
}

bool appliesAtExec(const Rule& rule) {
    return !rule.executable.empty() && rule.thread.empty();
}

std::optional<Match> matchExec(const std::vector<Rule>& rules, const Journal& journal, Pid pid,
                               const FileId& file) {
    const auto process = Pidfd::open(pid);
    const auto owner = TaskOwner::read(pid);
    if (!process || !owner || owner->mixedUids || isAdmitted(journal, pid)) {
        return std::nullopt;
    }
    auto resolved = resolve(rules, journal);
    std::erase_if(resolved,
                  [&](const Resolved& each) { return each.file != file || !each.surrounds(pid); });
    auto rule = std::ranges::find(resolved, owner->uid, &Resolved::uid);
    const bool isOnTrial = rule == resolved.end() && owner->uid == 0;
    if (isOnTrial) {
        rule = std::ranges::find_if(resolved, [&](const Resolved& each) {
            return std::ranges::none_of(journal.workloads, [&](const Workload& workload) {
                return workload.cpus.intersects(each.rule->cpus) &&
                       !threadsIn(workload.cgroup).empty();
            });
        });
    }
    if (rule == resolved.end() || !appliesAtExec(*rule->rule)) {
        return std::nullopt;
    }
    Match match = matchOf(*rule->rule, *process, WorkloadName::of({pid}));
    match.request.awaitedUser = isOnTrial ? rule->uid : std::nullopt;
    return match;
}

std::vector<Match> findMatches(const std::vector<Rule>& rules, const Journal& journal,
                               const std::vector<Pid>& candidates) {
    const auto resolved = resolve(rules, journal);
    std::vector<Match> matches;
    for (const Resolved& each : contains(candidates, 0) ? resolved : std::vector<Resolved>{}) {
        if (!each.rule->vm.empty()) {
            matchVm(matches, journal, each, candidates);
        } else if (each.tenant && isForWholeTenant(each)) {
            matchTenant(matches, journal, each, *each.tenant);
        }
    }
    for (const Pid pid :
         std::ranges::all_of(resolved, isForWholeTenant) ? std::vector<Pid>{} : candidates) {
        matchProcess(matches, journal, resolved, pid);
    }
    return matches;
}

} // namespace coreshield
