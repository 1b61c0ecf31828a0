#include "tools/hypercalls/campaign_run.h"

#include "base/error.h"

#include <algorithm>
#include <fmt/format.h>

#ifdef __x86_64__
#include "tools/hypercalls/tiny_vm.h"
#include "tools/probe/probe_loop.h"

#include <cpuid.h>
#endif

namespace coreshield::hypercalls {
namespace {

constexpr std::array logHeadings{"call\n", "call,result\n", "call,length_ns\n",
                                 "call,start_ns,end_ns\n"};

std::uint64_t nanosecondsIn(const CampaignRun& run, std::uint64_t ticks) {
    return static_cast<std::uint64_t>(std::min(static_cast<double>(ticks) * run.nsPerTick, 1e18));
}

/// Calls `visit` with each step's place, and each of its calls' words.
void forEachLogged(const CampaignRun& run, const auto& visit) {
    std::span<const std::uint64_t> rest = run.logged;
    const std::size_t width = wordsPerCall(run.log);
    for (std::size_t index = 0; index < run.steps.size() && width > 0; ++index) {
        for (std::uint64_t call = 0; call < run.steps[index].repeats && rest.size() >= width;
             ++call, rest = rest.subspan(width)) {
            visit(index, rest.first(width));
        }
    }
}

} // namespace

#ifdef __x86_64__

/// For measuring the TSC's rate, which is also that of a VM's.
constexpr std::chrono::milliseconds calibrationTime{50};

CampaignRun CampaignRun::inTinyVm(const Campaign& campaign, Log log,
                                  std::chrono::nanoseconds limit) {
    CampaignRun run{log, measureTickNs(readTsc, calibrationTime)};
    for (const Call& call : campaign.calls) {
        const auto& [first, second, third, fourth] = call.arguments;
        run.names.push_back(call.name());
        run.steps.push_back(
            {call.number, first, second, third, fourth, call.repeats,
             static_cast<std::uint64_t>(static_cast<double>(call.delayNs) / run.nsPerTick)});
    }
    TinyVm vm(run.steps, campaign.callCount() * wordsPerCall(log));
    vm.run(log, limit);
    run.steps.assign(vm.steps().begin(), vm.steps().end());
    run.logged.assign(vm.logged().begin(), vm.logged().end());
    return run;
}

CampaignRun CampaignRun::ofCpuid(Log log) {
    constexpr std::uint64_t repeats = 10'000;
    CampaignRun run{log,
                    measureTickNs(readTsc, calibrationTime),
                    {"cpuid"},
                    {{.repeats = repeats}},
                    std::vector<std::uint64_t>(repeats * wordsPerCall(log))};
    injectorFor(Instruction::Cpuid)(run.steps.data(), run.steps.data() + 1, run.logged.data(), log);
    return run;
}

bool CampaignRun::isUnderHypervisor() {
    std::array<unsigned, 4> registers{};
    auto& [eax, ebx, ecx, edx] = registers;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx >> 31) != 0;
}

#else

CampaignRun CampaignRun::inTinyVm(const Campaign& /*campaign*/, Log log,
                                  std::chrono::nanoseconds /*limit*/) {
    return ofCpuid(log);
}

CampaignRun CampaignRun::ofCpuid(Log /*log*/) {
    throw Error(ErrorKind::Failed,
                "Hypercalls are timed on x86-64 only. \"core-shieldctl probe\" works here.");
}

bool CampaignRun::isUnderHypervisor() {
    return false;
}

#endif

std::vector<CallFindings> CampaignRun::findings() const {
    std::vector<CallFindings> all;
    for (std::size_t index = 0; index < steps.size(); ++index) {
        const std::uint64_t ns = std::max<std::uint64_t>(
            nanosecondsIn(*this, steps[index].ended - steps[index].began), 1);
        all.push_back({names[index], steps[index].repeats, ns,
                       static_cast<double>(steps[index].repeats) * 1e9 / static_cast<double>(ns)});
    }
    forEachLogged(*this, [&](std::size_t index, std::span<const std::uint64_t> words) {
        CallFindings& line = all[index];
        if (log != Log::Results) {
            (line.lengths ? *line.lengths : line.lengths.emplace())
                .add(nanosecondsIn(*this, log == Log::Durations ? words[0] : words[1] - words[0]));
        } else if (const auto seen = std::ranges::find(
                       line.results, static_cast<std::int64_t>(words[0]), &ResultCount::result);
                   seen != line.results.end()) {
            ++seen->count;
        } else if (line.results.size() < CallFindings::maxResults) {
            line.results.push_back({static_cast<std::int64_t>(words[0]), 1});
        }
    });
    for (CallFindings& line : all) {
        if (line.lengths) {
            line.lengths->summarize();
        }
    }
    return all;
}

bool CampaignRun::isLog(std::string_view start) {
    return std::ranges::any_of(logHeadings, [&](auto line) { return start.starts_with(line); });
}

void CampaignRun::writeLog(const std::function<void(std::string_view)>& sink) const {
    sink(logHeadings.at(static_cast<std::size_t>(log)));
    forEachLogged(*this, [&](std::size_t index, std::span<const std::uint64_t> words) {
        if (log == Log::Timestamps) {
            sink(fmt::format("{},{},{}\n", names[index],
                             nanosecondsIn(*this, words[0] - steps[0].began),
                             nanosecondsIn(*this, words[1] - steps[0].began)));
        } else {
            sink(fmt::format("{},{}\n", names[index],
                             static_cast<std::int64_t>(
                                 log == Log::Results ? words[0] : nanosecondsIn(*this, words[0]))));
        }
    });
}

} // namespace coreshield::hypercalls
