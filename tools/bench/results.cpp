#include "tools/bench/results.h"

#include "base/clock.h"

#include <cmath>
#include <span>

namespace coreshield::bench {
namespace {

constexpr double leastSeconds = 100e-6; // Of what disturbs a run, or makes it slow.

double kernelsShareOf(const Run& run) {
    const Stolen stolen = run.stolen.value_or(Stolen{});
    return secondsOf(stolen.ns - stolen.byProgramsNs);
}

/// Each run has the tick, and the interrupts that the command itself causes. So the kernel's time
/// disturbs only as far as it is above the usual.
void markDisturbed(std::vector<Run>& runs, std::size_t planned) {
    constexpr double leastShare = 0.02;
    std::vector<double> kernels;
    for (const Run& run : std::span(runs).first(std::min(planned, runs.size()))) {
        if (run.stolen) {
            kernels.push_back(kernelsShareOf(run));
        }
    }
    const double usual = medianOf(kernels);
    for (Run& run : runs) {
        const double lost = secondsOf(run.stolen.value_or(Stolen{}).byProgramsNs) +
                            std::max(kernelsShareOf(run) - usual, 0.0);
        run.isDisturbed = lost > std::max(leastShare * secondsOf(run.wallNs), leastSeconds);
    }
}

/// By the median's absolute deviation, which the outliers themselves do not raise.
void markSlow(std::vector<Run>& runs) {
    constexpr double deviationsPerSigma = 1.4826;
    constexpr double sigmas = 5;
    constexpr double leastShare = 0.05;
    constexpr std::size_t fewestRuns = 5;
    const auto isCalm = [](const Run& run) { return run.stolen && !run.isDisturbed; };
    std::vector<Run> calm;
    std::ranges::copy_if(runs, std::back_inserter(calm), isCalm);
    std::vector<double> times = timesOf(calm);
    const double median = medianOf(times);
    for (double& time : times) {
        time = std::abs(time - median);
    }
    const double limit = median + std::max({sigmas * deviationsPerSigma * medianOf(times),
                                            leastShare * median, leastSeconds});
    for (Run& run : runs) {
        const std::uint64_t stolenNs = std::min(run.stolen.value_or(Stolen{}).ns, run.wallNs);
        run.isSlow =
            calm.size() >= fewestRuns && isCalm(run) && secondsOf(run.wallNs - stolenNs) > limit;
    }
}

} // namespace

std::vector<double> timesOf(const std::vector<Run>& runs, std::uint64_t Run::* time) {
    std::vector<double> times(runs.size());
    std::ranges::transform(runs, times.begin(),
                           [&](const Run& run) { return secondsOf(run.*time); });
    return times;
}

void Series::judge() {
    markDisturbed(runs, planned);
    markSlow(runs);
}

std::size_t Series::undisturbed() const {
    return static_cast<std::size_t>(std::ranges::count(runs, false, &Run::isDisturbed));
}

bool Series::leavesOutDisturbed() const {
    return !isControl && undisturbed() < runs.size() && undisturbed() >= 2;
}

std::vector<Run> Series::counted() const {
    std::vector<Run> chosen = runs;
    if (leavesOutDisturbed()) {
        std::erase_if(chosen, [](const Run& run) { return run.isDisturbed; });
    }
    return chosen;
}

Statistics Series::result() const {
    return Statistics::of(timesOf(counted()));
}

Statistics Series::ofAll() const {
    return Statistics::of(timesOf(runs));
}

bool Results::comparesAllRuns() const {
    return std::ranges::any_of(series, [](const Series& each) {
        return !each.isControl && each.undisturbed() < each.runs.size() &&
               !each.leavesOutDisturbed();
    });
}

std::vector<Results::Comparison> Results::comparisons() const {
    std::vector<std::pair<const Series*, Statistics>> measured;
    for (const Series& each : series) {
        if (!each.isControl && !each.runs.empty()) {
            measured.emplace_back(&each, comparesAllRuns() ? each.ofAll() : each.result());
        }
    }
    std::ranges::stable_sort(measured, {}, [](const auto& each) { return each.second.mean; });
    std::vector<Comparison> all;
    for (std::size_t index = 1; index < measured.size(); ++index) {
        all.push_back({*measured[index].first, *measured[0].first,
                       Ratio::of(measured[index].second, measured[0].second, measured.size())});
    }
    return all;
}

bool Results::isEmpty() const {
    return std::ranges::all_of(series, [](const Series& each) { return each.runs.empty(); });
}

} // namespace coreshield::bench
