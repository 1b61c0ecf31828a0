#include "cli/probe_output.h"

#include "base/json.h"
#include "base/text.h"
#include "cli/console.h"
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

void printAccount(const GapAccount& account, std::uint64_t lostNs) {
    console::print("    {} explained by eBPF\n", partText(account.explainedNs, lostNs));
    console::print("    {} {}:\n", partText(lostNs - account.explainedNs, lostNs), unexplained);
    console::print(
        "      {} before and after interruptions, which includes entering and leaving the kernel\n",
        formatDuration(account.aroundNs));
    console::print("      {} in gaps with no interruption at all, of which there were {}\n\n",
                   formatDuration(account.silentNs), formatCount(account.silentGaps));
    Table table({"LONGEST GAPS", ">LENGTH", ">EXPLAINED", "LARGEST PART"});
    for (const MatchedGap& gap : account.longest) {
        const bool isKnown = gap.cause && 2 * gap.explainedNs >= gap.lengthNs;
        table.add({TraceFormatter().moment(gap.startNs), formatDuration(gap.lengthNs),
                   formatDuration(gap.explainedNs), isKnown ? gap.cause->label() : unexplained});
    }
    table.print("  ");
}

} // namespace

void printProbe(const ProbeReport& report) {
    const Probe::Findings& findings = report.findings;
    console::print("CPU {} over {}. A turn of the loop took {}, and a gap is one of {} or more.\n",
                   report.cpu, formatDuration(findings.intervalNs),
                   formatDuration(iterationNs(findings)), formatDuration(report.thresholdNs));
    console::print("  Gaps  {}\n", spreadText(findings.gaps));
    console::print("  Lost  {}\n", partText(findings.gaps.totalNs, findings.intervalNs));
    if (report.account && findings.gaps.count > 0) {
        printAccount(*report.account, findings.gaps.totalNs);
    }
    for (const std::string& caveat : report.caveats) {
        console::print("\n  Too much may count as unexplained. {}\n", caveat);
    }
    if (report.interruptions) {
        Interruptions causes = *report.interruptions;
        causes.records.resize(std::min<std::size_t>(causes.records.size(), 1));
        printInterruptions(causes, stdout);
    }
}

void printProbeJson(const ProbeReport& report) {
    const Probe::Findings& findings = report.findings;
    const auto& account = report.account;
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
         {"interruptions", toJson(report.interruptions)},
         {"caveats", report.caveats}});
}

} // namespace coreshield
