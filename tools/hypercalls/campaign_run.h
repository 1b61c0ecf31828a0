// Runs a campaign, and makes sense of what it logged.
#pragma once

#include "model/histogram.h"
#include "tools/hypercalls/campaign.h"
#include "tools/hypercalls/injector.h"

#include <chrono>
#include <functional>
#include <optional>

namespace coreshield::hypercalls {

struct ResultCount {
    static void fields(auto& self, auto&& visit) {
        visit("result", self.result);
        visit("count", self.count);
    }

    std::int64_t result = 0;
    std::uint64_t count = 0;
};

/// Of one line of the campaign.
struct CallFindings {
    static constexpr std::size_t maxResults = 16;

    static void fields(auto& self, auto&& visit) {
        visit("call", self.call);
        visit("count", self.count);
        visit("elapsed_ns", self.elapsedNs);
        visit("per_second", self.perSecond);
        visit("lengths", self.lengths);
        visit("results", self.results);
    }

    std::string call;
    std::uint64_t count = 0;
    std::uint64_t elapsedNs = 0; // With the delays and the logging.
    double perSecond = 0;
    std::optional<Histogram> lengths;
    std::vector<ResultCount> results;
};

struct CampaignRun {
    /// In the calling thread. Throws an error of kind Unsupported if there is no /dev/kvm to be
    /// had.
    static CampaignRun inTinyVm(const Campaign& campaign, Log log, std::chrono::nanoseconds limit);
    /// CPUID leaves any VM, so this times the hypervisor that this machine runs under.
    static CampaignRun ofCpuid(Log log);
    static bool isUnderHypervisor();

    std::vector<CallFindings> findings() const;
    /// A heading, and a row for each call.
    void writeLog(const std::function<void(std::string_view)>& sink) const;
    /// Whether a file that begins so came from writeLog().
    static bool isLog(std::string_view start);

    Log log = Log::Nothing;
    double nsPerTick = 0;
    std::vector<std::string> names;
    std::vector<Step> steps;
    std::vector<std::uint64_t> logged;
};

} // namespace coreshield::hypercalls
