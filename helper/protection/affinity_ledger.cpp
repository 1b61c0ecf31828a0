#include "helper/protection/affinity_ledger.h"

#include <algorithm>

namespace coreshield {
namespace {

using Entry = AffinityLedger::Entry;

constexpr Pid initPid = 1;

const Entry* find(const std::vector<Entry>& entries, Pid tid) {
    const auto found = std::ranges::lower_bound(entries, tid, {}, &Entry::tid);
    return found != entries.end() && found->tid == tid ? &*found : nullptr;
}

const Entry* find(const std::vector<Entry>& entries, const TaskMask& task) {
    const Entry* entry = find(entries, task.id.tid);
    return entry != nullptr && entry->startTicks == task.stat.startTicks ? entry : nullptr;
}

/// Decides what each thread wants, from the ledger as it was and the masks as they are.
class Inference {
public:
    Inference(const AffinityLedger& before, const std::vector<TaskMask>& tasks, CpuSet open)
        : before_(before), init_(find(before.entries, initPid)), open_(std::move(open)) {
        const auto init = std::ranges::find(tasks, initPid, [](auto& task) { return task.id.tid; });
        kernelResetAll_ = init_ != nullptr && init != tasks.end() && init->mask != init_->seen;
    }

    /// `creator` is the entry, already made, of the thread's process or of its parent.
    CpuSet own(const TaskMask& task, const Entry* creator) const {
        if (init_ == nullptr) { // Nothing has been changed yet.
            return task.mask;
        }
        // Nobody picks exactly what is left over. Such a mask means "anywhere", or was reset.
        const bool wide = task.mask.includes(open_);
        const bool imposed = before_.disturbed || task.admitted || (wide && kernelResetAll_);
        if (const Entry* known = find(before_.entries, task)) {
            if (imposed || task.mask == known->seen) {
                return known->own;
            }
        } else if (creator != nullptr && (imposed || task.mask == creator->seen)) {
            return creator->own;
        }
        return wide || task.admitted ? init_->own : task.mask;
    }

private:
    const AffinityLedger& before_;
    const Entry* init_;
    CpuSet open_;
    bool kernelResetAll_ = false; // As when a partition becomes invalid.
};

} // namespace

void AffinityLedger::capture(std::vector<TaskMask> tasks, const CpuSet& open) {
    std::ranges::sort(tasks, {}, [](const TaskMask& task) { // Creators first.
        return std::pair(task.stat.startTicks, task.id.tid);
    });
    const Inference inference(*this, tasks, open);
    std::map<Pid, Entry> made;
    for (const TaskMask& task : tasks) {
        const auto creator = made.find(task.id.tid != task.id.pid ? task.id.pid : task.stat.parent);
        CpuSet own = inference.own(task, creator != made.end() ? &creator->second : nullptr);
        made[task.id.tid] = {.tid = task.id.tid,
                             .startTicks = task.stat.startTicks,
                             .own = std::move(own),
                             .seen = task.mask};
    }
    entries.clear();
    for (auto& each : made) {
        entries.push_back(std::move(each.second));
    }
}

std::map<Pid, CpuSet> AffinityLedger::corrections(const std::vector<TaskMask>& tasks,
                                                  const CpuSet& reserved) const {
    const Entry* init = find(entries, initPid);
    const CpuSet refuge = init != nullptr ? init->own - reserved : CpuSet{};
    std::map<Pid, CpuSet> masks;
    for (const TaskMask& task : tasks) {
        const Entry* entry = find(entries, task);
        if (entry == nullptr || task.admitted) {
            continue;
        }
        const CpuSet wanted = reserved.includes(entry->own) ? refuge : entry->own - reserved;
        if (!wanted.empty() && wanted != task.mask) {
            masks[task.id.tid] = wanted;
        }
    }
    return masks;
}

} // namespace coreshield
