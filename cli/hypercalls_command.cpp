#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/placement.h"
#include "cli/reports.h"
#include "cli/saving.h"
#include "cli/table.h"
#include "tools/hypercalls/campaign_run.h"

#include <fmt/ranges.h>
#include <fstream>
#include <unistd.h>

namespace coreshield {
namespace {

using hypercalls::Campaign;
using hypercalls::CampaignRun;
using hypercalls::Log;

constexpr OutputFormat logFormat{"a log of hypercalls", CampaignRun::isLog,
                                 OutputFormat::Earlier::Kept};

Campaign campaignOf(const Options& options) {
    if (!options.campaign) {
        return Campaign::builtIn();
    }
    std::ifstream file(*options.campaign);
    std::string text(Campaign::maxBytes + 1, '\0');
    if (!file.is_open() || file.read(text.data(), std::ssize(text)).bad()) {
        const int code = errno;
        throw Error(ErrorKind::InvalidArgument,
                    Error::system("Cannot read " + printable(*options.campaign), code).what());
    }
    text.resize(static_cast<std::size_t>(file.gcount()));
    return Campaign::parse(text, printable(*options.campaign));
}

Log logOf(const Options& options) {
    const auto log = enumNamed<Log>(lowerCase(trimmed(options.log)));
    if (!log) {
        throw Error(ErrorKind::InvalidArgument, "--log takes one of {}, not \"{}\".",
                    fmt::join(namesOf(Log{}), ", "), printable(options.log, 40));
    }
    if (options.csv) {
        std::error_code ignored;
        if (log == Log::Nothing || *options.csv == "-" ||
            equivalent(Path(*options.csv), options.campaign.value_or(""), ignored)) {
            throw Error(ErrorKind::InvalidArgument,
                        "--csv needs a file of its own, and a --log other than \"nothing\".");
        }
        OutputFile::check(*options.csv, logFormat);
    }
    return *log;
}

/// The flag tells whether it ran in a VM of its own.
std::pair<CampaignRun, bool> runCampaign(const Options& options, const Campaign& campaign, Log log,
                                         std::chrono::nanoseconds limit) {
    std::string why = "As asked,";
    if (!options.cpuid) {
        try {
            return {CampaignRun::inTinyVm(campaign, log, limit), true};
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::Unsupported) {
                throw;
            }
            const char* fix =
                error.systemCode() == EACCES
                    ? "Join the group \"kvm\" to run a campaign."
                    : "A campaign needs KVM, which inside a VM takes nested virtualization.";
            why = fmt::format("{} {}", error.what(), fix);
            if (!CampaignRun::isUnderHypervisor()) {
                throw Error(ErrorKind::Unsupported, why);
            }
            why += " Instead,";
        }
    }
    CampaignRun run = CampaignRun::ofCpuid(log);
    warn(CampaignRun::isUnderHypervisor()
             ? why + " this times CPUID, which exits to the hypervisor that "
                     "this machine runs under. It makes no hypercall."
             : why + " this times CPUID. No hypervisor shows itself here, "
                     "so it most likely causes no exit.");
    return {std::move(run), false};
}

void printCalls(const std::vector<hypercalls::CallFindings>& calls) {
    const bool hasLengths = calls.front().lengths.has_value();
    std::vector<std::string> headings{"CALL", ">COUNT", ">A SECOND"};
    if (hasLengths) {
        headings.insert(headings.end(), {">P50", ">P99", ">P99.9", ">MAX"});
    }
    headings.emplace_back(calls.front().results.empty() ? "" : "RESULTS");
    Table table(headings);
    for (const hypercalls::CallFindings& line : calls) {
        std::vector<std::string> cells{line.call, formatCount(line.count),
                                       formatRate(line.perSecond)};
        if (const auto& lengths = line.lengths) {
            cells.insert(cells.end(),
                         {formatDuration(lengths->p50Ns), formatDuration(lengths->p99Ns),
                          formatDuration(lengths->p999Ns), formatDuration(lengths->maxNs)});
        }
        std::string& results = cells.emplace_back();
        for (const auto& [result, count] : line.results) {
            results += fmt::format("{}{} ({} times)", results.empty() ? "" : ", ", result,
                                   formatCount(count));
        }
        table.add(cells);
    }
    table.print();
}

} // namespace

int hypercallsCommand(const Options& options) {
    constexpr double usualSeconds = 60;
    const Campaign campaign = campaignOf(options);
    const Log log = logOf(options);
    const auto limitNs = static_cast<std::uint64_t>(options.seconds.value_or(usualSeconds) * 1e9);
    if (campaign.delayNs() > limitNs) {
        throw Error(
            ErrorKind::InvalidArgument,
            "The campaign's delays alone take {}, and the time limit is {}. Raise --duration.",
            formatDuration(campaign.delayNs()), formatDuration(limitNs));
    }
    const CpuSet cpus = parseOneCpu(options.cpus.value_or(""), "The calls are made on");
    std::optional<Client> client;
    place(static_cast<Pid>(getpid()), cpus, client);

    const auto [run, inVm] = runCampaign(options, campaign, log, std::chrono::nanoseconds(limitNs));
    if (options.json) {
        printJson({{"cpu", cpus.list().front()},
                   {"method", inVm ? "kvm" : "cpuid"},
                   {"log", toJson(log)},
                   {"calls", toJson(run.findings())}});
    } else {
        console::print("{} on {}\n\n", inVm ? "Hypercalls from a VM of its own," : "CPUID",
                       cpus.label());
        printCalls(run.findings());
    }
    if (options.csv) {
        console::flush(); // The file may be the same.
        save(*options.csv, logFormat, {}, [&run = run](OutputFile& file) {
            run.writeLog([&](std::string_view row) { file.write(row); });
        });
    }
    return exitDone;
}

} // namespace coreshield
