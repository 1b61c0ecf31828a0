#include "recording/report/comparison.h"

#include "base/rows.h"
#include "base/text.h"
#include "base/translation.h"
#include "model/losses.h"

namespace coreshield::report {
namespace {

using Value = std::optional<double>;

struct Measure {
    const char* id; // Its ending gives the unit.
    std::string label;
    Value value;
};

/// The share of the time in which the workload could run. Nothing is taken from it in the rest.
double readyShareOf(const CpuSample& all) {
    const WorkloadTime time = all.workload.value_or(WorkloadTime{});
    return all.perSecond(time.runNs + time.stolenNs) / 1e9;
}

/// Noise lengthens the time in which a periodic loop is ready, and leaves its run time as it is.
bool wereUnequallyBusy(const CpuSample& one, const CpuSample& other) {
    const auto differ = [&](const auto& shareOf) {
        constexpr double mostFactor = 1.25;
        const auto [less, more] = std::minmax({shareOf(one), shareOf(other)});
        return more > mostFactor * less;
    };
    return differ(readyShareOf) && differ([](const CpuSample& all) {
               return all.perSecond(all.workload.value_or(WorkloadTime{}).runNs);
           });
}

double perReadySecond(const CpuSample& all, double perSecond) {
    return readyShareOf(all) > 0 ? perSecond / readyShareOf(all) : perSecond;
}

/// Of something that was traced.
double perTracedSecond(const CpuSample& all, std::uint64_t amount) {
    const std::uint64_t tracedNs = all.interruptions ? all.interruptions->intervalNs : 0;
    return perReadySecond(all, CpuSample{.intervalNs = tracedNs}.perSecond(amount));
}

/// These are the workload's, whichever CPUs it has.
double perWatchedSecond(const Digest& digest, std::uint64_t amount) {
    return digest.merged.perSecond(amount) * static_cast<double>(digest.total.cpus.size());
}

std::vector<Measure> deadlineMeasuresOf(const Digest& digest) {
    const Deadlines kept = digest.total.deadlines.value_or(Deadlines{});
    const Waits waits = digest.total.waits.value_or(Waits{});
    const auto ifCycled = [&](auto value) { return kept.cycles > 0 ? Value(value) : Value(); };
    const auto wait = [&](std::uint64_t ns) {
        return digest.total.waits ? Value(perWatchedSecond(digest, ns)) : Value();
    };
    return {{"missed_share", translate("report", "Cycles that missed the deadline"),
             ifCycled(static_cast<double>(kept.missed) /
                      std::max(static_cast<double>(kept.cycles), 1.0))},
            {"worst_cycle_ns", translate("report", "Longest cycle"), ifCycled(kept.worstNs)},
            {"blocked_a_second_ns", translate("report", "Blocked time a second"),
             wait(waits.blockedNs())},
            {"throttled_a_second_ns", translate("report", "Throttled time a second"),
             wait(waits.throttledNs)}};
}

std::vector<Measure> cpuMeasuresOf(const CpuSample& all) {
    const Interruptions traced = all.interruptions.value_or(Interruptions{});
    const auto length = [&](std::uint64_t ns) {
        return traced.lengths.count > 0 ? Value(ns) : Value();
    };
    const auto rate = [&](bool measured, std::uint64_t count) {
        return measured ? Value(all.perSecond(count)) : Value();
    };
    const bool isTraced = all.interruptions.has_value();
    std::uint64_t exits = 0;
    for (const VcpuUsage& vcpu : all.vcpus) {
        exits += vcpu.exitCount();
    }
    return {
        {"ownership", translate("report", "Ownership"), all.ownership()},
        {"stolen_a_second_ns", translate("report", "Stolen time per second ready to run"),
         all.ownership() ? Value(perReadySecond(
                               all, all.perSecond(all.workload.value_or(WorkloadTime{}).stolenNs)))
                         : Value()},
        {"worst_ns", translate("report", "Worst interruption"),
         isTraced ? Value(traced.worstNs()) : Value()},
        {"p999_ns", translate("report", "Interruptions, p99.9"), length(traced.lengths.p999Ns)},
        {"p99_ns", translate("report", "Interruptions, p99"), length(traced.lengths.p99Ns)},
        {"p50_ns", translate("report", "Interruptions, p50"), length(traced.lengths.p50Ns)},
        {"interruptions_rate", translate("report", "Interruptions per second ready to run"),
         isTraced ? Value(perTracedSecond(all, traced.lengths.count)) : Value()},
        {"context_switches_rate", translate("report", "Context switches a second"),
         rate(all.contextSwitches.has_value(), all.contextSwitches.value_or(0))},
        {"hard_irqs_rate", translate("report", "Hard IRQs a second"), rate(true, all.hardIrqs)},
        {"soft_irqs_rate", translate("report", "Soft IRQs a second"), rate(true, all.softIrqs)},
        {"vm_exits_rate", translate("report", "VM exits a second"),
         all.exitsIntervalNs ? Value(CpuSample{.intervalNs = *all.exitsIntervalNs}.perSecond(exits))
                             : Value()},
        {"steal_a_second_ns", translate("report", "Steal time a second"),
         all.steal ? Value(all.steal->share() * 1e9) : Value()},
        {"offline_a_second_ns", translate("report", "Offline time a second"),
         all.offlineNs ? Value(all.shareOf(*all.offlineNs) * 1e9) : Value()}};
}

std::vector<Measure> measuresOf(const Digest& digest) {
    auto measures = cpuMeasuresOf(digest.merged);
    append(measures, deadlineMeasuresOf(digest));
    measures.push_back({"ready_share", translate("report", "Workload ready to run"),
                        digest.merged.ownership() ? Value(readyShareOf(digest.merged)) : Value()});
    return measures;
}

std::string valueText(std::string_view id, Value value) {
    constexpr double largest = 9e18; // A damaged file can hold any number.
    if (!value) {
        return "–";
    }
    if (id.ends_with("_ns")) {
        return formatDuration(static_cast<std::uint64_t>(std::min(*value, largest)));
    }
    return id.ends_with("_rate") ? formatRate(std::min(*value, largest)) : formatShare(*value);
}

std::string changeText(const Figure& figure) {
    if (!figure.before || !figure.after) {
        return {};
    }
    const auto [low, high] = std::minmax(*figure.before, *figure.after);
    const bool rose = *figure.after > *figure.before;
    if (figure.id == "ownership" || figure.id == "ready_share") {
        return low == high ? translate("report", "same")
                           : filled(rose ? translate("report", "%1 points more")
                                         : translate("report", "%1 points less"),
                                    formatRate(100 * (high - low)));
    }
    if (high <= low * 1.05) {
        return translate("report", "about the same");
    }
    if (low == 0) {
        return rose ? translate("report", "new") : translate("report", "gone");
    }
    return filled(rose ? translate("report", "%1× more") : translate("report", "%1× less"),
                  formatRate(std::min(high / low, 1e15)));
}

bool isWorthARow(std::string_view id, Value value) {
    return value && (*value > 0 || id != "offline_a_second_ns");
}

html::Rows rowsOf(const std::string& heading, const std::vector<Figure>& figures) {
    html::Rows rows{{heading, translate("report", "Before"), translate("report", "After"),
                     translate("report", "Change")}};
    for (const Figure& figure : figures) {
        if (isWorthARow(figure.id, figure.before) || isWorthARow(figure.id, figure.after)) {
            rows.push_back({figure.label, valueText(figure.id, figure.before),
                            valueText(figure.id, figure.after), changeText(figure)});
        }
    }
    return rows;
}

/// By the causes of interruptions if `byCause`, or else by the rows that every watch has.
std::map<std::string, double> sharesOf(const CpuSample& all, bool byCause) {
    std::map<std::string, double> shares;
    const auto add = [&](const std::string& name, std::uint64_t ns) {
        shares[name] += all.perSecond(ns);
    };
    if (byCause && all.interruptions) {
        for (const CauseTally& tally : all.interruptions->causes) {
            shares[tally.cause.label()] += perTracedSecond(all, tally.lengths.totalNs);
        }
        return shares;
    }
    for (const TaskUsage& task : all.tasks) {
        add(task.name, task.workload ? 0 : task.runNs);
    }
    for (const InterruptUsage& source : all.hardSources) {
        add(Cause{CauseKind::HardIrq, source.name, source.description}.label(), source.ns);
    }
    for (const InterruptUsage& source : all.softSources) {
        add(Cause{CauseKind::SoftIrq, source.name}.label(), source.ns);
    }
    return shares;
}

/// The largest first.
std::vector<Figure> sideBySide(const char* id, std::map<std::string, double> earlier,
                               std::map<std::string, double> later) {
    constexpr std::size_t most = 15;
    for (const auto& each : later) {
        earlier.try_emplace(each.first, 0);
    }
    std::vector<Figure> figures;
    for (const auto& [name, value] : earlier) {
        if (value + later[name] > 0) {
            figures.push_back({id, name, value, later[name]});
        }
    }
    std::ranges::stable_sort(figures, std::greater{},
                             [](const Figure& each) { return std::max(each.before, each.after); });
    figures.resize(std::min(figures.size(), most));
    return figures;
}

std::vector<Figure> causesOf(const CpuSample& before, const CpuSample& after) {
    if (!before.time || !after.time) {
        return {};
    }
    const bool byCause = before.interruptions && after.interruptions;
    if (!byCause && before.ownership() && after.ownership() && wereUnequallyBusy(before, after)) {
        return {}; // Other tasks also ran while the workload slept.
    }
    return sideBySide("taken_a_second_ns", sharesOf(before, byCause), sharesOf(after, byCause));
}

std::vector<Figure> missesOf(const Digest& before, const Digest& after) {
    if (!before.total.deadlines || !after.total.deadlines) {
        return {};
    }
    const auto ratesOf = [](const Deadlines& deadlines) {
        std::map<std::string, double> rates;
        for (const MissTally& tally : deadlines.causes) {
            rates[tally.part.label()] += static_cast<double>(tally.misses) /
                                         std::max(static_cast<double>(deadlines.cycles), 1.0);
        }
        return rates;
    };
    return sideBySide("missed_share", ratesOf(*before.total.deadlines),
                      ratesOf(*after.total.deadlines));
}

std::vector<std::string> whyNotComparable(const CpuSample& before, const CpuSample& after) {
    if (before.ownership().has_value() != after.ownership().has_value()) {
        return {
            translate("report", "Not comparable: only one of the two has a workload that ran.")};
    }
    std::vector<std::string> reasons;
    if (const std::string earlier = workloadNameIn(before), later = workloadNameIn(after);
        earlier != later && !earlier.empty() && !later.empty()) {
        reasons.push_back(
            filled(translate("report",
                             "Perhaps not comparable: the workload was %1 before, and %2 after."),
                   earlier, later));
    }
    if (wereUnequallyBusy(before, after)) {
        reasons.push_back(filled(
            translate("report",
                      "The workload was ready to run for %1 of the time before, and %2 after. So "
                      "the counts of switches and IRQs are not comparable."),
            formatShare(readyShareOf(before)), formatShare(readyShareOf(after))));
        if (!before.interruptions || !after.interruptions) {
            reasons.push_back(
                translate("report", "Nor are the times of other tasks, which are left out. Record "
                                    "with --interruptions to compare causes."));
        }
    }
    return reasons;
}

std::vector<std::string> caveatsOfBoth(const Digest& before, const Digest& after) {
    std::vector<std::string> caveats = whyNotComparable(before.merged, after.merged);
    for (const std::string& caveat : before.caveats()) {
        caveats.push_back(filled(translate("report", "Before: %1"), caveat));
    }
    for (const std::string& caveat : after.caveats()) {
        caveats.push_back(filled(translate("report", "After: %1"), caveat));
    }
    const recording::Header& one = before.recording.header();
    const recording::Header& other = after.recording.header();
    if (one.machine.text() != other.machine.text()) {
        caveats.push_back(
            translate("report", "The machines, or their kernels or boot parameters, differ."));
    }
    const auto [shorter, longer] = std::minmax({before.merged.intervalNs, after.merged.intervalNs});
    if (before.merged.interruptions && after.merged.interruptions && longer / 2 > shorter) {
        caveats.push_back(translate("report", "One covers over twice the CPU time of the other, "
                                              "and so had more chances of a long interruption."));
    }
    if (const auto &earlier = before.total.deadlines, &later = after.total.deadlines;
        earlier && later && earlier->deadlineNs != later->deadlineNs) {
        caveats.push_back(
            filled(translate("report", "The deadlines differ: %1 before, and %2 after."),
                   formatDuration(earlier->deadlineNs), formatDuration(later->deadlineNs)));
    }
    const auto often = [](const CpuSample& all) {
        return all.interruptions ? perTracedSecond(all, all.interruptions->lengths.count) : 0;
    };
    if (often(before.merged) > 0 && often(after.merged) > 1.5 * often(before.merged) &&
        after.merged.ownership() > before.merged.ownership()) {
        caveats.push_back(translate("report", "More interruptions can come with less noise, as a "
                                              "long one swallows the ticks within it."));
    }
    return caveats;
}

} // namespace

Comparison Comparison::of(const Digest& before, const Digest& after) {
    Comparison comparison{.causes = causesOf(before.merged, after.merged),
                          .misses = missesOf(before, after),
                          .caveats = caveatsOfBoth(before, after),
                          .areCausesTraced =
                              before.merged.interruptions && after.merged.interruptions};
    const auto later = measuresOf(after);
    for (const Measure& measure : measuresOf(before)) {
        comparison.figures.push_back(
            {measure.id, measure.label, measure.value, later.at(comparison.figures.size()).value});
    }
    return comparison;
}

html::Rows Comparison::figureRows() const {
    return rowsOf(translate("report", "For each CPU"), figures);
}

html::Rows Comparison::causeRows() const {
    return rowsOf(areCausesTraced ? translate("report", "Stolen per second ready to run, by")
                                  : translate("report", "CPU time a second, of"),
                  causes);
}

html::Rows Comparison::missRows() const {
    return rowsOf(translate("report", "Cycles missed, by main cause"), misses);
}

html::Rows figureRowsOf(const Digest& digest) {
    html::Rows rows{{translate("report", "For each CPU"), translate("report", "Measured")}};
    for (const Measure& measure : measuresOf(digest)) {
        if (isWorthARow(measure.id, measure.value)) {
            rows.push_back({measure.label, valueText(measure.id, measure.value)});
        }
    }
    return rows;
}

} // namespace coreshield::report
