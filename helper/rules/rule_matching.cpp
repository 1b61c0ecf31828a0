#include "helper/rules/rule_matching.h"

#include "common/kernel/partition.h"

#include <algorithm>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

namespace coreshield {
namespace {

using FileId = std::tuple<std::uint32_t, std::uint32_t, std::uint64_t>;

/// It asks no file server, which might not answer.
std::optional<FileId> identify(const Path& path) {
    struct statx inode{};
    if (statx(AT_FDCWD, path.c_str(), AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &inode) != 0 ||
        !S_ISREG(inode.stx_mode)) {
        return std::nullopt;
    }
    return FileId(inode.stx_dev_major, inode.stx_dev_minor, inode.stx_ino);
}

bool isScript(const Path& path) {
    const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::array<char, 2> start{};
    return read(file.get(), start.data(), start.size()) == 2 && start == std::array{'#', '!'};
}

bool isAdmitted(Pid tid) {
    return Partition::contains(cgroupOf(tid).value_or(""));
}

struct Resolved {
    const Rule* rule;
    Uid uid;
    FileId file;
};

/// Rules for threads come first, and rule out any for the whole of the same program.
std::vector<Resolved> resolve(const std::vector<Rule>& rules, const Journal& journal) {
    std::vector<Resolved> all;
    for (const Rule& rule : rules) {
        if (rule.kind == Rule::Kind::Admit && lastingProtection(journal, rule.cpus) != nullptr) {
            const auto uid = findUser(rule.user);
            if (const auto file = identify(rule.executable); uid && file) {
                all.push_back({&rule, *uid, *file});
            }
        }
    }
    std::ranges::stable_partition(all,
                                  [](const Resolved& each) { return !each.rule->thread.empty(); });
    return all;
}

void matchThreads(std::vector<Match>& matches, const Rule& rule, Pid pid) {
    for (const ThreadId thread : threadsOf(pid)) {
        const auto stat = TaskStat::read(thread);
        const auto sameThread = [&](const Match& each) { return each.request.id == thread.tid; };
        if (stat && stat->name == rule.thread && !isAdmitted(thread.tid) &&
            std::ranges::none_of(matches, sameThread)) {
            matches.push_back({rule, {rule.cpus, thread.tid, true}, stat->startTicks});
        }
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
    const auto reject = [](const std::string& text) {
        throw Error(ErrorKind::InvalidArgument, text);
    };
    if (!findUser(rule.user)) {
        reject(
            fmt::format("There is no user \"{}\". Give an account's name or number.", rule.user));
    }
    if (!identify(rule.executable)) {
        reject(fmt::format("There is no program at {}. Check the path.", rule.executable));
    }
    if (isScript(rule.executable)) {
        reject(fmt::format("{} is a script, and the kernel runs its interpreter instead. Name the "
                           "program that it execs, or use \"core-shieldctl run\".",
                           rule.executable));
    }
}

void requireNoOverlap(const Rule& rule, std::span<const Rule> earlier) {
    for (const Rule& other : earlier) {
        if (other.overlaps(rule)) {
            throw Error(ErrorKind::Conflict,
                        fmt::format("It overlaps rule {} ({}). Remove or change that first.",
                                    other.number, other.describe()));
        }
    }
}

const Protection* lastingProtection(const Journal& journal, const CpuSet& cpus) {
    const auto found = std::ranges::find_if(journal.protections, [&](const Protection& each) {
        return each.persistent && each.established && each.cpus.includes(cpus);
    });
    return found != journal.protections.end() ? &*found : nullptr;
}

std::vector<Match> findMatches(const std::vector<Rule>& rules, const Journal& journal,
                               const std::vector<Pid>& candidates) {
    const auto resolved = resolve(rules, journal);
    std::vector<Match> matches;
    for (const Pid pid : resolved.empty() ? std::vector<Pid>{} : candidates) {
        // The start time first, so that the rest is known to be about the same process.
        const auto stat = TaskStat::read({pid, pid});
        const auto owner = stat && !stat->isKernelThread() ? TaskOwner::read(pid) : std::nullopt;
        if (!stat || !owner || owner->mixedUids ||
            std::ranges::count(resolved, owner->uid, &Resolved::uid) == 0) {
            continue;
        }
        const auto file = identify(fmt::format("/proc/{}/exe", pid));
        bool byThreads = false;
        for (const auto& [rule, uid, wanted] : resolved) {
            if (owner->uid != uid || file != wanted) {
                continue;
            }
            if (!rule->thread.empty()) {
                byThreads = true;
                matchThreads(matches, *rule, pid);
            } else if (!byThreads && !isAdmitted(pid)) {
                matches.push_back({*rule, {rule->cpus, pid}, stat->startTicks});
                break;
            }
        }
    }
    return matches;
}

} // namespace coreshield
