#include "base/fields.h"
#include "base/text.h"
#include "base/translation.h"
#include "model/miss_text.h"
#include "recording/report/charts.h"
#include "recording/report/report.h"

#include <ranges>

namespace coreshield::report {
namespace {

using html::element;

constexpr std::size_t rowsShown = 15;
constexpr std::size_t timelinesInPage = 5;

/// Nothing, if there are only the headings.
std::string section(const std::string& title, const html::Rows& rows) {
    return rows.size() > 1 ? element("h2", title) + html::table(rows) : "";
}

std::string originOf(const Digest& digest) {
    const recording::Header& header = digest.recording.header();
    return (header.label.empty() ? "" : element("dd", header.label)) +
           element("dd", coverageOf(digest)) + "<dd>" + element("small", header.machine.text()) +
           "</dd>";
}

std::string asides(const std::vector<std::string>& caveats) {
    std::string content;
    for (const std::string& caveat : caveats) {
        content += element("aside", caveat);
    }
    return content;
}

std::string cpusSection(const Sample& total) {
    html::Rows rows{{"", translate("report", "Ownership"), translate("report", "Stolen time"),
                     translate("report", "Worst interruption"), translate("report", "Hard IRQs"),
                     translate("report", "Context switches")}};
    for (const CpuSample& cpu : total.cpus) {
        const auto ownership = cpu.ownership();
        rows.push_back({CpuSet{cpu.cpu}.label(), ownership ? formatShare(*ownership) : "–",
                        cpu.workload ? formatDuration(cpu.workload->stolenNs) : "–",
                        cpu.interruptions ? formatDuration(cpu.interruptions->worstNs()) : "–",
                        formatCount(cpu.hardIrqs),
                        cpu.contextSwitches ? formatCount(*cpu.contextSwitches) : "–"});
    }
    return total.cpus.size() > 1 ? section(translate("report", "Each CPU"), rows) : "";
}

std::string causesSection(const Interruptions& interruptions) {
    html::Rows rows{{translate("report", "Cause"), translate("report", "Count"),
                     translate("report", "Total"), "p50", "p99", "p99.9",
                     translate("report", "Max")}};
    std::vector<std::pair<std::string, std::string>> advice; // And the causes that it is for.
    for (const CauseTally& each : interruptions.causes | std::views::take(rowsShown)) {
        const Histogram& lengths = each.lengths;
        rows.push_back({each.cause.label(), formatCount(lengths.count),
                        formatDuration(lengths.totalNs), formatDuration(lengths.p50Ns),
                        formatDuration(lengths.p99Ns), formatDuration(lengths.p999Ns),
                        formatDuration(lengths.maxNs)});
        if (const auto given =
                std::ranges::find(advice, each.advice, &decltype(advice)::value_type::first);
            given != advice.end()) {
            given->second += " · " + each.cause.label();
        } else if (each.cause.kind != CauseKind::KernelExit) {
            advice.emplace_back(each.advice, each.cause.label());
        }
    }
    std::string content = section(translate("report", "The costliest causes"), rows);
    if (!advice.empty()) {
        content += element("h2", translate("report", "What to do")) + "<dl>";
        for (const auto& [sentence, causes] : advice) {
            content += element("dt", causes) + element("dd", sentence);
        }
        content += "</dl>";
    }
    return content;
}

std::string timelinesSection(const Interruptions& interruptions, const TraceFormatter& formatter) {
    std::string content;
    for (const Interruption& record : interruptions.records | std::views::take(timelinesInPage)) {
        html::Rows rows{{translate("report", "Cause"), translate("report", "After"),
                         translate("report", "Own time")}};
        for (const Segment& segment : record.timeline) {
            rows.push_back({indentOf(segment) + formatter.segment(segment),
                            formatDuration(segment.startNs - record.startNs),
                            formatDuration(segment.ownNs)});
        }
        if (record.unlistedSegments > 0) {
            rows.push_back({filled(translate("report", "and %1 shorter"),
                                   formatCount(record.unlistedSegments)),
                            "", ""});
        }
        content += element("h3", formatter.heading(record)) + html::table(rows);
    }
    const std::string heading =
        filled(translate("report", "The longest interruptions: %1 of %2 with a timeline"),
               std::min(interruptions.records.size(), timelinesInPage),
               formatCount(interruptions.records.size() + interruptions.unlisted));
    return content.empty() ? "" : element("h2", heading) + content;
}

std::string missSection(const Miss& miss, const TraceFormatter& formatter) {
    html::Rows rows{{translate("report", "Cause"), translate("report", "Time")}};
    for (const MissLine& line : linesOf(miss, formatter)) {
        rows.push_back({(line.isHolders ? "  " : "") + line.text(), formatDuration(line.ns)});
    }
    std::string content = element("h3", headingOf(miss, formatter)) + html::table(rows);
    for (const Stack& stack : miss.stacks) {
        html::Rows frames{{headingOf(stack)}};
        for (const std::string& frame : stack.frames) {
            frames.push_back({frame});
        }
        content += html::table(frames);
    }
    return content;
}

std::string deadlinesSection(const Deadlines& deadlines, const TraceFormatter& formatter) {
    std::string content =
        element("h2", translate("report", "Deadlines")) + element("p", verdictOf(deadlines));
    for (const std::string& remark : remarksOn(deadlines)) {
        content += element("p", remark);
    }
    html::Rows rows{{translate("report", "Main cause"), translate("report", "Misses"),
                     translate("report", "Time")}};
    std::string advice;
    for (const MissTally& tally : deadlines.causes | std::views::take(rowsShown)) {
        rows.push_back(
            {tally.part.label(), formatCount(tally.misses), formatDuration(tally.part.ns)});
        advice += element("dt", tally.part.label()) + element("dd", deadlines.adviceOn(tally));
    }
    const auto longest = deadlines.longest(timelinesInPage);
    if (!longest.empty()) {
        content += html::table(rows) + "<dl>" + advice + "</dl>" +
                   element("h2", filled(translate("report", "The longest misses: %1 of %2"),
                                        longest.size(),
                                        formatCount(deadlines.misses.size() + deadlines.unlisted)));
    }
    for (const Miss* miss : longest) {
        content += missSection(*miss, formatter);
    }
    return content;
}

std::string exitsSection(const CpuSample& all) {
    html::Rows rows{{translate("report", "Reason"), translate("report", "Count"),
                     translate("report", "Time"), translate("report", "Max")}};
    for (const VcpuUsage& vcpu : all.vcpus | std::views::take(rowsShown)) {
        for (const ExitStats& exit : vcpu.exits | std::views::take(rowsShown)) {
            rows.push_back({vcpu.label() + ": " + exit.name, formatCount(exit.count),
                            formatDuration(exit.ns), formatDuration(exit.worstNs)});
        }
    }
    return section(translate("report", "The commonest exits of VMs"), rows);
}

std::string usageSections(const CpuSample& all) {
    html::Rows tasks{{translate("report", "Task"), translate("report", "PID"),
                      translate("report", "Switches"), translate("report", "Time")}};
    for (const TaskUsage& task : all.tasks | std::views::take(rowsShown)) {
        tasks.push_back(
            {task.workload ? filled(translate("report", "%1 (workload)"), task.name) : task.name,
             task.pid == 0 ? "" : std::to_string(task.pid), formatCount(task.switches),
             formatDuration(task.runNs)});
    }
    html::Rows interrupts{{translate("report", "Interrupt"), translate("report", "Count"),
                           translate("report", "Time")}};
    for (const auto& [kind, sources] : {std::pair(CauseKind::HardIrq, &all.hardSources),
                                        std::pair(CauseKind::SoftIrq, &all.softSources)}) {
        for (const InterruptUsage& source : *sources | std::views::take(rowsShown)) {
            interrupts.push_back({Cause{kind, source.name, source.description}.label(),
                                  formatCount(source.count),
                                  source.ns > 0 ? formatDuration(source.ns) : "–"});
        }
    }
    return section(translate("report", "The busiest tasks"), tasks) +
           section(translate("report", "The costliest interrupts"), interrupts) + exitsSection(all);
}

std::string intrudersSection(const IntruderReport& report) {
    html::Rows rows{{translate("report", "Program"), translate("report", "PID"),
                     translate("report", "Outcome"), translate("report", "Count")}};
    for (const Intruder& row : report.intruders | std::views::take(rowsShown)) {
        rows.push_back({row.name, std::to_string(row.pid), std::string(nameOf(row.outcome)),
                        formatCount(row.count)});
    }
    return section(filled(translate("report", "Intruders: the latest %1 of %2"), rows.size() - 1,
                          report.intruders.size()),
                   rows);
}

std::string footer() {
    const std::string pattern = translate(
        "report", "Ownership is the share of the time that the workload could run, and did. "
                  "An interruption is one unbroken stretch in which it did not. Made by Core "
                  "Shield %1.");
    return "<p>" + element("small", filled(pattern, CORE_SHIELD_VERSION)) + "</p>";
}

} // namespace

std::string coverageOf(const Digest& digest) {
    return filled(translate("report", "%1 for %2 from %3"), digest.recording.header().cpus.label(),
                  formatDuration(digest.range.lengthNs()),
                  digest.recording.dateOf(digest.range.fromNs));
}

bool haveOneOrigin(const Digest& one, const Digest& other) {
    return one.recording.header().label == other.recording.header().label &&
           one.recording.header().machine.text() == other.recording.header().machine.text();
}

void writePage(const Digest& digest, const Sink& sink) {
    const auto& traced = digest.merged.interruptions;
    const auto& deadlines = digest.total.deadlines;
    std::string content =
        "<dl>" + originOf(digest) + "</dl>" + asides(digest.caveats()) +
        html::table(figureRowsOf(digest)) +
        (deadlines ? deadlinesSection(*deadlines, digest.recording.formatter()) : "") +
        (traced ? causesSection(*traced) : "") + cpusSection(digest.total) + timeCharts(digest);
    if (traced) {
        content += histogramChart({{"", &traced->lengths}}) +
                   timelinesSection(*traced, digest.recording.formatter());
    }
    sink(html::page(filled(translate("report", "Core Shield: %1"), digest.name()),
                    content + usageSections(digest.merged) +
                        intrudersSection(digest.changeHistory.intruders) + footer()));
}

std::string pageOf(const Digest& before, const Digest& after) {
    const Comparison comparison = Comparison::of(before, after);
    std::string content =
        "<dl>" + element("dt", filled(translate("report", "Before: %1"), before.name())) +
        originOf(before) + element("dt", filled(translate("report", "After: %1"), after.name())) +
        (haveOneOrigin(before, after) ? element("dd", coverageOf(after)) : originOf(after)) +
        "</dl>" + asides(comparison.caveats) + html::table(comparison.figureRows());
    if (before.merged.interruptions && after.merged.interruptions) {
        content +=
            histogramChart({{translate("report", "Before"), &before.merged.interruptions->lengths},
                            {translate("report", "After"), &after.merged.interruptions->lengths}});
    }
    return html::page(
        translate("report", "Core Shield: before and after"),
        content + section(translate("report", "Why deadlines were missed"), comparison.missRows()) +
            section(translate("report", "Who took the time"), comparison.causeRows()) + footer());
}

} // namespace coreshield::report
