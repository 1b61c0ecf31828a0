// The runs of a benchmark, and which of them were disturbed.
#pragma once

#include "base/error.h"
#include "tools/bench/statistics.h"
#include "tools/bench/stolen_time.h"

namespace coreshield::bench {

struct Run {
    // These three are without the time of starting a shell.
    std::uint64_t wallNs = 0;
    std::uint64_t userNs = 0;
    std::uint64_t systemNs = 0;
    int exitCode = 0; // As a shell gives it.
    std::uint32_t leftovers = 0;
    std::optional<Stolen> stolen;
    bool isDisturbed = false;
    bool isSlow = false; // Though it was not disturbed.
};

/// The runs of one command, under one condition.
struct Series {
    /// Marks the disturbed and the slow runs.
    void judge();
    std::size_t undisturbed() const;
    /// Whether its result is that of the undisturbed runs alone.
    bool leavesOutDisturbed() const;
    /// Those that make its result.
    std::vector<Run> counted() const;
    Statistics result() const;
    Statistics ofAll() const;

    std::string name;
    bool isControl = false; // Unprotected, to show what protection does. All its runs count.
    std::vector<Run> runs;
    /// Only so many runs tell what is usual, so that no repeat changes an earlier verdict.
    std::size_t planned = SIZE_MAX;
};

struct Results {
    struct Comparison {
        const Series& slower;
        const Series& fastest;
        std::optional<Ratio> ratio;
    };

    /// If one command had too few undisturbed runs, all are compared by all their runs.
    bool comparesAllRuns() const;
    /// Each command with the fastest.
    std::vector<Comparison> comparisons() const;
    bool isEmpty() const;

    CpuSet cpus;
    bool isProtected = false;
    std::uint64_t shellNs = 0;  // What was taken off each run.
    std::vector<Series> series; // One for each command, and then any controls in the same order.
    std::vector<std::string> caveats;
    std::optional<Error> failure; // Why it ended early.
};

/// In seconds.
std::vector<double> timesOf(const std::vector<Run>& runs, std::uint64_t Run::* time = &Run::wallNs);

} // namespace coreshield::bench
