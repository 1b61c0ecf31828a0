#include "model/losses.h"

#include "base/rows.h"

#include <map>

namespace coreshield {
namespace {

using Loss = Losses::Loss;

/// In proportion to the time that each has.
void shareOut(std::uint64_t ns, std::vector<Loss> among, std::vector<Loss>& losses) {
    double whole = 0;
    for (const Loss& each : among) {
        whole += static_cast<double>(each.ns);
    }
    for (Loss& each : among) {
        const double share = static_cast<double>(each.ns) / std::max(whole, 1.0);
        each.ns = static_cast<std::uint64_t>(share * static_cast<double>(ns));
    }
    append(losses, whole > 0 ? std::move(among)
                             : std::vector<Loss>{{CauseKind::Other, Cause{}.label(), ns}});
}

/// None gets more than the time that it has.
void shareOutAtMost(std::uint64_t ns, std::vector<Loss> among, std::vector<Loss>& losses) {
    std::uint64_t known = 0;
    for (const Loss& each : among) {
        known = std::min(known + each.ns, ns);
    }
    shareOut(known, std::move(among), losses);
    shareOut(ns - known, {}, losses);
}

std::vector<Loss> withoutATrace(const CpuSample& sample, std::uint64_t stolenNs) {
    std::vector<Loss> tasks;
    std::vector<Loss> interrupts;
    std::uint64_t interruptedNs = 0;
    for (const TaskUsage& task : sample.tasks) {
        if (task.workload) {
            interruptedNs = std::min(interruptedNs + task.interruptedNs, stolenNs);
        } else {
            tasks.push_back({CauseKind::Task, task.name, task.runNs});
        }
    }
    for (const auto& [kind, sources] : {std::pair(CauseKind::HardIrq, &sample.hardSources),
                                        std::pair(CauseKind::SoftIrq, &sample.softSources)}) {
        for (const InterruptUsage& source : *sources) {
            interrupts.push_back(
                {kind, Cause{kind, source.name, source.description}.label(), source.ns});
        }
    }
    std::vector<Loss> losses;
    shareOutAtMost(interruptedNs, std::move(interrupts), losses);
    shareOutAtMost(stolenNs - interruptedNs, std::move(tasks), losses);
    return losses;
}

} // namespace

/// An interruption is traced once it is over, so a long one can be missing from a sample.
Losses Losses::of(const CpuSample& sample) {
    const WorkloadTime time = sample.workload.value_or(WorkloadTime{});
    Losses losses{time.runNs + time.stolenNs, time.stolenNs};
    if (const auto& traced = sample.interruptions;
        traced && 2 * traced->lengths.totalNs > time.stolenNs) {
        std::vector<Loss> causes;
        for (const CauseTally& tally : traced->causes) {
            causes.push_back({tally.cause.kind, tally.cause.label(), tally.lengths.totalNs});
        }
        shareOut(time.stolenNs, std::move(causes), losses.causes);
    } else {
        losses.causes = withoutATrace(sample, time.stolenNs);
        losses.isEstimate = losses.readyNs < sample.onlineNs() / 20 * 19;
    }
    mergeRows(
        losses.causes, [](const Loss& each) { return std::tie(each.kind, each.name); },
        [](const Loss& each) { return each.ns; },
        [](Loss& each, const Loss& more) { each.ns += more.ns; });
    std::erase_if(losses.causes, [](const Loss& each) { return each.ns == 0; });
    return losses;
}

Cause causeOfRow(CauseKind kind, const InterruptUsage& row, const CpuSample& sample) {
    if (const auto& traced = sample.interruptions) {
        for (const CauseTally& tally : traced->causes) {
            if (tally.cause.kind == kind && tally.cause.name == row.name) {
                return tally.cause;
            }
        }
    }
    static const std::map<std::string, Reason> usual{{"LOC", Reason::Tick},
                                                     {"RES", Reason::Reschedule},
                                                     {"CAL", Reason::FunctionCall},
                                                     {"TLB", Reason::TlbShootdown},
                                                     {"IWI", Reason::IrqWork}};
    Cause cause{kind, row.name, row.description};
    if (const auto reason = usual.find(row.name); reason != usual.end()) {
        cause.reason = reason->second;
    }
    return cause;
}

std::string workloadNameIn(const CpuSample& sample) {
    const auto task = std::ranges::find(sample.tasks, true, &TaskUsage::workload);
    return task != sample.tasks.end() ? task->name : "";
}

} // namespace coreshield
