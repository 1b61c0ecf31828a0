#pragma once

#include "base/ids.h"

#include <vector>

namespace coreshield {

/// Following the workload's threads as they sleep and wake, on whichever CPU.
struct CycleOptions {
    static constexpr std::size_t maxMorePids = 64;

    bool operator==(const CycleOptions&) const = default;

    std::uint64_t deadlineNs = 0; // With 0, only the waits are added up.
    std::string thread; // The name of those that have the deadline; empty lets the helper choose.
    std::vector<Pid> morePids; // Processes to follow besides the workload.
};

/// What a subscriber asks for beyond totals.
struct TraceOptions {
    static constexpr std::uint64_t usualThresholdNs = 10'000;

    /// `parts` are the names of the flags below. Throws on another.
    static TraceOptions of(std::uint64_t thresholdNs, const std::vector<std::string>& parts);
    std::vector<std::string> parts() const;
    bool operator==(const TraceOptions&) const = default;

    std::uint64_t thresholdNs = usualThresholdNs; // From this length on, each gets a record.
    bool starts = false;
    bool vms = false; // The exits of KVM's guests.
    bool interruptions = true;
    bool stacks = false;    // With each miss.
    bool admission = false; // The workload is all that was admitted with the process named.
    std::optional<CycleOptions> cycles;
};

} // namespace coreshield
