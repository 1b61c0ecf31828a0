#include "model/interruptions.h"

#include "base/text.h"
#include "base/translation.h"

#include <map>

namespace coreshield {
namespace {

void mergeCauses(std::vector<CauseTally>& causes, bool isProtected) {
    std::map<Cause, Histogram> merged;
    for (CauseTally& each : causes) {
        merged[std::move(each.cause)].add(each.lengths);
    }
    causes.clear();
    for (auto& [cause, lengths] : merged) {
        lengths.summarize();
        const bool isApplied = isProtected && cause.remedy() == Remedy::Protect;
        causes.push_back({cause, cause.advice(isProtected), std::move(lengths),
                          isApplied ? std::nullopt : cause.remedy()});
    }
    std::ranges::stable_sort(causes, std::greater{}, [](const CauseTally& each) {
        return std::pair(each.cause.kind != CauseKind::Other, each.lengths.totalNs);
    });
}

} // namespace

Cause Interruption::mainCause() const {
    std::map<Cause, std::uint64_t> own;
    for (const Segment& segment : timeline) {
        own[segment.cause] += segment.ownNs;
    }
    return own.empty() ? Cause{} : std::ranges::max_element(own, {}, [](const auto& each) {
                                       return each.second;
                                   })->first;
}

Interruptions& Interruptions::operator+=(const Interruptions& later) {
    lengths.add(later.lengths);
    openNs = later.openNs;
    foreignSwitches += later.foreignSwitches;
    causes.insert(causes.end(), later.causes.begin(), later.causes.end());
    thresholdNs = later.thresholdNs;
    records.insert(records.end(), later.records.begin(), later.records.end());
    unlisted += later.unlisted;
    lostEvents += later.lostEvents;
    missedSwitches += later.missedSwitches;
    throttles += later.throttles;
    intervalNs += later.intervalNs;
    isProtected = later.isProtected;
    return *this;
}

std::optional<std::string> Interruptions::flaw(bool withDeadline) const {
    if (lostEvents > 0) {
        return filled(translate("causes", "Interruptions are missing: %1 events found the buffer "
                                          "full. Give the helper a larger --trace-buffer."),
                      formatCount(lostEvents));
    }
    if (missedSwitches > 0) {
        return filled(
            translate("causes",
                      "Interruptions are missing: this kernel did not report %1 task switches."),
            formatCount(missedSwitches));
    }
    if (throttles > 0 && !withDeadline) {
        return filled(translate("causes",
                                "The kernel throttled the workload %1 times, and those pauses are "
                                "no interruptions. A deadline covers them. Look at "
                                "kernel.sched_rt_runtime_us and cpu.max."),
                      formatCount(throttles));
    }
    return std::nullopt;
}

void Interruptions::tidy(std::size_t mostCauses) {
    lengths.summarize();
    mergeCauses(causes, isProtected);
    if (causes.size() > mostCauses) {
        for (auto index = mostCauses - 1; index < causes.size(); ++index) {
            causes[index].cause = {};
        }
        mergeCauses(causes, isProtected);
    }
    keepLongest(maxRecords);
}

void Interruptions::keepLongest(std::size_t most) {
    std::ranges::stable_sort(records, std::greater{}, &Interruption::lengthNs);
    if (records.size() > most) {
        unlisted += records.size() - most;
        records.resize(most);
    }
}

} // namespace coreshield
