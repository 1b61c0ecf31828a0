#include "helper/protection/affinity_ledger.h"

#include <algorithm>

namespace coreshield {
namespace {

using Entry = AffinityLedger::Entry;

constexpr Pid initPid = 1;

auto* find(auto& entries, Pid tid) {
    const auto found = std::ranges::lower_bound(entries, tid, {}, &Entry::tid);
    return found != entries.end() && found->tid == tid ? &*found : nullptr;
}

auto* find(auto& entries, const TaskMask& task) {
    auto* entry = find(entries, task.id.tid);
    return entry != nullptr && entry->startTicks == task.stat.startTicks ? entry : nullptr;
}

/// Decides what each thread wants, from the ledger as it was and the masks as they are.
class Inference {
public:
    Inference(const AffinityLedger& before, const std::vector<TaskMask>& tasks,
              const Machine& machine, const CpuSet& reserved)
        : before_(before), machine_(machine), reserved_(reserved),
          init_(find(before.entries, initPid)) {
        const auto init = std::ranges::find(tasks, initPid, [](auto& task) { return task.id.tid; });
        kernelResetAll_ = before.mayBeReset ||
                          (init_ != nullptr && init != tasks.end() && init->mask != init_->seen);
    }

    /// `creator` is the entry, already made, of the thread's process or of its parent.
    Entry entry(const TaskMask& task, const Entry* creator) const {
        const Entry* known = find(before_.entries, task);
        const Entry* source = known != nullptr ? known : creator;
        Entry made{.tid = task.id.tid, .startTicks = task.stat.startTicks, .seen = task.mask};
        if (init_ == nullptr) { // Nothing has been changed yet.
            const CpuSet usual = machine_.possible - machine_.isolated;
            // One that may run anywhere may also run on a CPU that comes online later.
            made.own = task.mask.includes(usual & machine_.online) ? task.mask | usual : task.mask;
            made.confined = task.confined;
        } else if (const auto request = before_.requests.find(task.id.tid);
                   request != before_.requests.end() && task.mask == request->second - reserved_) {
            made.own =
                request->second.includes(machine_.online) ? machine_.possible : request->second;
            made.given = task.mask;
        } else if (source != nullptr && !task.expected && isExplainedBy(*source, task)) {
            made.given = task.admitted ? task.mask : source->given;
            made.confined = source->confined;
            made.own = made.given.empty() && known != nullptr && wasGivenBack(*known, task)
                           ? task.mask | (known->own & reserved_) | (known->own - machine_.online)
                           : source->own;
        } else if (task.admitted || isWide(task)) {
            made.own = init_->own;
            made.given = task.admitted ? task.mask : init_->given;
        } else {
            made.own = task.mask;
            made.confined = task.confined;
            made.given = task.confined ? init_->given : CpuSet{};
        }
        return made;
    }

private:
    /// Few pick exactly what is left over. Such a mask means "anywhere", or was reset.
    bool isWide(const TaskMask& task) const {
        return task.mask.includes(machine_.online - reserved_);
    }

    /// Whether the mask is anything but a new choice by the thread's owner.
    bool isExplainedBy(const Entry& source, const TaskMask& task) const {
        return before_.disturbed || task.admitted || (kernelResetAll_ && isWide(task)) ||
               task.mask == (source.seen & machine_.online);
    }

    /// Whether a release has left a narrow mask as it was, but for some of the CPUs released. The
    /// kernel then knows better: it has a request or a cpuset that the ledger saw only trimmed.
    bool wasGivenBack(const Entry& known, const TaskMask& task) const {
        const CpuSet released = before_.lastReserved - reserved_;
        // A mask also shrinks while one of its CPUs is offline.
        const bool wasWhole =
            known.seen.includes((known.own - before_.lastReserved) & machine_.online);
        return !released.empty() && wasWhole && !isWide(task) && task.mask - released == known.seen;
    }

    const AffinityLedger& before_;
    const Machine& machine_;
    const CpuSet& reserved_;
    const Entry* init_;
    bool kernelResetAll_ = false; // As when a partition becomes invalid, or a CPU comes or goes.
};

} // namespace

void AffinityLedger::capture(std::vector<TaskMask> tasks, const Machine& machine,
                             const CpuSet& reserved) {
    std::ranges::sort(tasks, {}, [](const TaskMask& task) { // Creators first.
        return std::pair(task.stat.startTicks, task.id.tid);
    });
    const Inference inference(*this, tasks, machine, reserved);
    std::map<Pid, Entry> made;
    for (const TaskMask& task : tasks) {
        const auto creator = made.find(task.id.tid != task.id.pid ? task.id.pid : task.stat.parent);
        made[task.id.tid] =
            inference.entry(task, creator != made.end() ? &creator->second : nullptr);
    }
    owed = (owed | lastReserved) - reserved - machine.online;
    lastReserved = reserved;
    requests.clear();
    entries.clear();
    for (auto& each : made) {
        entries.push_back(std::move(each.second));
    }
}

bool AffinityLedger::hasSeen(Pid tid, const CpuSet& mask) const {
    const Entry* entry = find(entries, tid);
    return entry != nullptr && entry->seen == mask;
}

CpuSet AffinityLedger::ownMask(Pid tid, const CpuSet& mask) const {
    const Entry* entry = find(entries, tid);
    return entry != nullptr && entry->seen == mask ? entry->own : mask;
}

std::map<Pid, CpuSet> AffinityLedger::correct(const std::vector<TaskMask>& tasks,
                                              const Machine& machine, const CpuSet& reserved) {
    const CpuSet open = machine.online - reserved;
    const Entry* init = find(entries, initPid);
    const CpuSet refuge = init != nullptr ? init->own : CpuSet{};
    std::map<Pid, CpuSet> masks;
    for (const TaskMask& task : tasks) {
        Entry* entry = find(entries, task);
        if (entry == nullptr || task.admitted || task.expected) {
            continue;
        }
        const CpuSet& own = entry->confined ? machine.possible : entry->own;
        const CpuSet wanted = (own.intersects(open) ? own : refuge) - reserved;
        const bool isStale =
            entry->given.empty() ? own.intersects(reserved) : entry->given != wanted;
        const bool isWrong =
            entry->confined ? task.mask.intersects(reserved) : (wanted & open) != task.mask;
        if (wanted.intersects(open) && (isWrong || isStale)) {
            masks[task.id.tid] = entry->given = wanted;
        }
    }
    return masks;
}

} // namespace coreshield
