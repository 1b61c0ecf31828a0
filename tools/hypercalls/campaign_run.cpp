#include "tools/hypercalls/campaign_run.h"

#include "base/clock.h"
#include "base/error.h"

#include <algorithm>
#include <fmt/core.h>
#include <map>

#ifdef __x86_64__
#include "tools/hypercalls/tiny_vm.h"

#include <cpuid.h>
#include <thread>
#endif

namespace coreshield::hypercalls {
namespace {

constexpr std::array logHeadings{"call\n", "call,result\n", "call,length_ns\n",
                                 "call,start_ns,end_ns\n"};

std::uint64_t nanosecondsIn(const CampaignRun& campaignRun, std::uint64_t ticks) {
    return static_cast<std::uint64_t>(
        std::min(static_cast<double>(ticks) * campaignRun.nsPerTick, 1e18));
}

/// Calls `visit` with each step's place, and each of its calls' words.
void forEachLogged(const CampaignRun& campaignRun, const auto& visit) {
    std::span<const std::uint64_t> rest = campaignRun.logged;
    const std::size_t width = wordsPerCall(campaignRun.log);
    for (std::size_t index = 0; index < campaignRun.steps.size() && width > 0; ++index) {
        for (std::uint64_t call = 0;
             call < campaignRun.steps[index].repeats && rest.size() >= width;
             ++call, rest = rest.subspan(width)) {
            visit(index, rest.first(width));
        }
    }
}

} // namespace

#ifdef __x86_64__

namespace {

/// Against the system's clock. A VM's TSC runs at the same rate.
double measureTick() {
    const auto pair = [] { // The tightest of a few, as one can be interrupted.
        std::map<std::uint64_t, std::pair<std::uint64_t, std::uint64_t>> byWidth;
        for (int round = 0; round < 8; ++round) {
            const std::uint64_t before = readTsc();
            const std::uint64_t ns = monotonicNs();
            byWidth[readTsc() - before] = {before, ns};
        }
        return byWidth.begin()->second;
    };
    const auto [firstTicks, firstNs] = pair();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    const auto [lastTicks, lastNs] = pair();
    return static_cast<double>(lastNs - firstNs) / static_cast<double>(lastTicks - firstTicks);
}

} // namespace

CampaignRun CampaignRun::inTinyVm(const Campaign& campaign, Log log,
                                  std::chrono::nanoseconds limit) {
    CampaignRun campaignRun{log, measureTick()};
    for (const Call& call : campaign.calls) {
        const auto& [first, second, third, fourth] = call.arguments;
        campaignRun.names.push_back(call.name());
        campaignRun.steps.push_back({call.number, first, second, third, fourth, call.repeats,
                                     static_cast<std::uint64_t>(static_cast<double>(call.delayNs) /
                                                                campaignRun.nsPerTick)});
    }
    TinyVm vm(campaignRun.steps, campaign.callCount() * wordsPerCall(log));
    vm.run(log, limit);
    campaignRun.steps.assign(vm.steps().begin(), vm.steps().end());
    campaignRun.logged.assign(vm.logged().begin(), vm.logged().end());
    return campaignRun;
}

CampaignRun CampaignRun::ofCpuid(Log log) {
    constexpr std::uint64_t repeats = 10'000;
    CampaignRun campaignRun{log,
                            measureTick(),
                            {"cpuid"},
                            {{.repeats = repeats}},
                            std::vector<std::uint64_t>(repeats * wordsPerCall(log))};
    injectorFor(Instruction::Cpuid)(campaignRun.steps.data(), campaignRun.steps.data() + 1,
                                    campaignRun.logged.data(), log);
    return campaignRun;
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
