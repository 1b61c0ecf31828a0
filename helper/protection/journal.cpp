#include "helper/protection/journal.h"

#include "base/stored_json.h"
#include "helper/protection/upgrade.h"
#include "system/units.h"

namespace coreshield {
namespace {

struct VersionOnly {
    static void fields(auto& self, auto&& visit) { visit("version", self.version); }

    unsigned version = Journal::formatVersion;
};

/// Nearly all threads have the same masks, which can each be hundreds of CPUs long.
struct ThreadGroup {
    static void fields(auto& self, auto&& visit) {
        visit("own", self.masks.own);
        visit("seen", self.masks.seen);
        visit("given", self.masks.given);
        visit("confined", self.masks.confined);
        visit("threads", self.threads);
    }

    AffinityLedger::Entry masks;
    std::vector<std::vector<std::uint64_t>> threads; // Of each, the TID and the start's ticks.
};

/// `Whole` is a journal, or a reference to one.
template <class Whole>
struct Stored {
    static void fields(auto& self, auto&& visit) {
        Journal::fields(self.journal, visit);
        visit("masks", self.groups);
    }

    Whole journal;
    std::vector<ThreadGroup> groups;
};

std::vector<ThreadGroup> grouped(const std::vector<AffinityLedger::Entry>& entries) {
    std::vector<ThreadGroup> groups;
    for (const AffinityLedger::Entry& entry : entries) {
        auto group = std::ranges::find_if(groups, [&](const ThreadGroup& each) {
            return std::tie(each.masks.own, each.masks.seen, each.masks.given,
                            each.masks.confined) ==
                   std::tie(entry.own, entry.seen, entry.given, entry.confined);
        });
        group = group != groups.end() ? group : groups.insert(group, {entry});
        group->threads.push_back({entry.tid, entry.startTicks});
    }
    return groups;
}

Journal loadPresentJournal(const Path& file) {
    auto stored = loadVersioned<Stored<Journal>>(file, Journal::formatVersion);
    auto& entries = stored.journal.affinities.entries;
    for (const ThreadGroup& group : stored.groups) {
        for (const auto& thread : group.threads) {
            if (thread.size() != 2 || !std::in_range<Pid>(thread[0])) {
                throw Error(ErrorKind::Failed, "{} is damaged (a thread is malformed).",
                            file.native());
            }
            entries.push_back(group.masks);
            entries.back().tid = static_cast<Pid>(thread[0]);
            entries.back().startTicks = thread[1];
        }
    }
    std::ranges::sort(entries, {}, &AffinityLedger::Entry::tid);
    return std::move(stored.journal);
}

} // namespace

std::string Workload::holder() const {
    return home.empty() ? cgroup : parentOf(cgroup);
}

bool ExpectedWorkload::fits(std::string_view unitPath) const {
    return belongsTo(subject, user, unitPath);
}

Journal Journal::load(const Path& file) {
    const unsigned version = loadVersioned<VersionOnly>(file, formatVersion).version;
    if (version < 2) {
        throw Error(ErrorKind::Failed, "{} is damaged (no release wrote its version).",
                    file.native());
    }
    return version == 2 ? loadOldJournal(file) : loadPresentJournal(file);
}

void Journal::save(const Path& file) const {
    if (protections.empty() && workloads.empty() && claims.empty() && affinities.entries.empty() &&
        settings.empty() && irqbalance.pid == 0 && upgrade.moved.empty()) {
        std::filesystem::remove(file);
    } else {
        saveVersioned(file, formatVersion,
                      Stored<const Journal&>{*this, grouped(affinities.entries)});
    }
}

const Workload* Journal::workloadAt(std::string_view cgroup) const {
    const Workload* found = nullptr;
    for (const Workload& each : workloads) {
        if (each.stage != Stage::Ending && isWithin(cgroup, each.cgroup) &&
            (found == nullptr || each.cgroup.size() > found->cgroup.size())) {
            found = &each;
        }
    }
    return found;
}

bool Journal::isExpected(Pid tid, const CpuSet& mask) const {
    return std::ranges::any_of(expected, [&](const ExpectedWorkload& each) {
        return each.cpus.includes(mask) && mask.intersects(cpusOf(protections)) &&
               each.fits(unitPathOf(tid)) && !wasWithdrawn(tid);
    });
}

bool Journal::wasWithdrawn(Pid tid) const {
    if (withdrawn.empty()) {
        return false;
    }
    const Pid pid = TaskOwner::read(tid).value_or(TaskOwner{}).pid;
    const Pid parent = TaskStat::read({pid, pid}).value_or(TaskStat{}).parent;
    return std::ranges::any_of(withdrawn, [&](const ProcessId& each) {
        return (each.pid == pid || each.pid == parent) && Pidfd::reopen(each);
    });
}

} // namespace coreshield
