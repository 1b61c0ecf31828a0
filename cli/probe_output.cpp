#include "cli/probe_output.h"

#include "base/json.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/miss_output.h"
#include "cli/reports.h"
#include "cli/table.h"
#include "cli/trace_output.h"

#include <fmt/format.h>

namespace coreshield {
namespace {

constexpr const char* unexplained = "unexplained (hypervisor or firmware)";

std::string partText(std::uint64_t ns, std::uint64_t wholeNs) {
    const double share = wholeNs == 0 ? 0 : static_cast<double>(ns) / static_cast<double>(wholeNs);
    return fmt::format("{} ({})", formatDuration(ns), formatShare(share));
}

/// The mean of the iterations that were no gaps.
std::uint64_t iterationNs(const Probe::Findings& findings) {
    return (findings.intervalNs - findings.gaps.totalNs) /
           std::max<std::uint64_t>(findings.iterations - findings.gaps.count, 1);
}

void printAccount(const ProbeReport& report, const GapAccount& account) {
    Table parts({">TIME", "WENT TO"});
    for (const GapPart& part : partsOf(account, report.isVirtual)) {
        parts.add({partText(part.ns, report.findings.gaps.totalNs),
                   part.label + (part.isEstimate ? " (estimate)" : "")});
    }
    console::print("\n");
    parts.print("  ");
    console::print("\n");
    Table table({"LONGEST GAPS", ">LENGTH", ">EXPLAINED", "LARGEST PART"});
    for (const MatchedGap& gap : account.longest) {
        const bool isKnown = gap.cause && 2 * gap.explainedNs >= gap.lengthNs;
        table.add({TraceFormatter().moment(gap.startNs), formatDuration(gap.lengthNs),
                   formatDuration(gap.explainedNs), isKnown ? gap.cause->label() : unexplained});
    }
    table.print("  ");
}

void printWakeUps(const ProbeReport& report, std::uint64_t periodNs) {
    const Histogram& latencies = report.findings.gaps;
    console::print("CPU {} over {}, with a wake-up each {}.\n", report.cpu,
                   formatDuration(report.findings.intervalNs), formatDuration(periodNs));
    console::print("  Latencies  {}, mean {}\n", spreadText(latencies),
                   formatDuration(latencies.totalNs / std::max<std::uint64_t>(latencies.count, 1)));
    if (report.deadlines) {
        printDeadlines(*report.deadlines, stdout);
    }
    for (const std::string& caveat : report.caveats) {
        console::print("\n  {}\n", caveat);
    }
}

} // namespace

void printProbe(const ProbeReport& report) {
    if (report.periodNs) {
        printWakeUps(report, *report.periodNs);
        return;
    }
    const Probe::Findings& findings = report.findings;
    console::print("CPU {} over {}. A turn of the loop took {}, and a gap is one of {} or more.\n",
                   report.cpu, formatDuration(findings.intervalNs),
                   formatDuration(iterationNs(findings)), formatDuration(report.thresholdNs));
    console::print("  Gaps  {}\n", spreadText(findings.gaps));
    console::print("  Lost  {}\n", partText(findings.gaps.totalNs, findings.intervalNs));
    if (report.account && findings.gaps.count > 0) {
        printAccount(report, *report.account);
    }
    for (const std::string& caveat : report.caveats) {
        console::print("\n  Too much may count as unexplained. {}\n", caveat);
    }
    if (report.interruptions) {
        Interruptions causes = *report.interruptions;
        causes.keepLongest(1);
        printInterruptions(causes, stdout);
    }
}

void printProbeJson(const ProbeReport& report) {
    const Probe::Findings& findings = report.findings;
    const auto& account = report.account;
    if (report.periodNs) {
        printJson({{"cpu", report.cpu},
                   {"interval_ns", findings.intervalNs},
                   {"period_ns", *report.periodNs},
                   {"threshold_ns", report.thresholdNs},
                   {"latencies", toJson(findings.gaps)},
                   {"deadlines", toJson(report.deadlines)},
                   {"caveats", report.caveats}});
        return;
    }
    printJson(
        {{"cpu", report.cpu},
         {"interval_ns", findings.intervalNs},
         {"turns", findings.iterations},
         {"turn_ns", iterationNs(findings)},
         {"threshold_ns", report.thresholdNs},
         {"gaps", toJson(findings.gaps)},
         {"explained_ns", account ? Json(account->explainedNs) : Json()},
         {"unexplained_ns", account ? Json(findings.gaps.totalNs - account->explainedNs) : Json()},
         {"matching", toJson(account)},
         {"parts", account ? toJson(partsOf(*account, report.isVirtual)) : Json()},
         {"interruptions", toJson(report.interruptions)},
         {"caveats", report.caveats}});
}

} // namespace coreshield
