// An interruption is an unbroken stretch in which the workload could run on a CPU, and did not.
#pragma once

#include "model/cause.h"
#include "model/histogram.h"
#include "model/trace_options.h"

#include <algorithm>

namespace coreshield {

/// One cause's part within an interruption.
struct Segment {
    static void fields(auto& self, auto&& visit) {
        visit("cause", self.cause);
        visit("actor", self.actor);
        visit("start_ns", self.startNs);
        visit("length_ns", self.lengthNs);
        visit("own_ns", self.ownNs);
        visit("depth", self.depth);
    }

    Cause cause;
    std::optional<Actor> actor; // The task, or the sender of an IPI.
    std::uint64_t startNs = 0;
    std::uint64_t lengthNs = 0;
    std::uint64_t ownNs = 0; // Without the segments inside it.
    std::uint32_t depth = 0;
};

struct Interruption {
    static constexpr std::size_t maxSegments = 16;

    static void fields(auto& self, auto&& visit) {
        visit("start_ns", self.startNs);
        visit("length_ns", self.lengthNs);
        visit("timeline", self.timeline);
        visit("unlisted_turns", self.unlistedSegments);
        visit("cpu", self.cpu);
    }

    /// The one whose segments took most.
    Cause mainCause() const;

    std::uint64_t startNs = 0; // CLOCK_MONOTONIC.
    std::uint64_t lengthNs = 0;
    std::vector<Segment> timeline; // The longest segments, in the order of their starts.
    std::uint64_t unlistedSegments = 0;
    Cpu cpu = 0;
};

struct CauseTally {
    static void fields(auto& self, auto&& visit) {
        visit("cause", self.cause);
        visit("advice", self.advice);
        visit("lengths", self.lengths);
        visit("remedy", self.remedy);
    }

    Cause cause;
    std::string advice;
    Histogram lengths; // Of its own time in each interruption that it had a part in.
    std::optional<Remedy> remedy;
};

/// Those of one workload on one CPU that ended in a stretch of time.
struct Interruptions {
    static constexpr std::size_t maxRecords = 256;
    static constexpr std::size_t maxCauses = 64;
    /// In a sample, the CPUs share the room for records.
    static constexpr std::size_t maxRecordsAmong(std::size_t cpus) {
        return maxRecords / std::max<std::size_t>(cpus, 1);
    }

    static void fields(auto& self, auto&& visit) {
        visit("lengths", self.lengths);
        visit("open_ns", self.openNs);
        visit("foreign_switches", self.foreignSwitches);
        visit("causes", self.causes);
        visit("threshold_ns", self.thresholdNs);
        visit("records", self.records);
        visit("unlisted", self.unlisted);
        visit("lost_events", self.lostEvents);
        visit("missed_switches", self.missedSwitches);
        visit("throttles", self.throttles);
        visit("interval_ns", self.intervalNs);
        visit("protected", self.isProtected);
    }

    /// Adds the stretch that followed. Call tidy() afterwards.
    Interruptions& operator+=(const Interruptions& later);
    /// Merges equal causes, puts the costliest causes and the longest records first, and applies
    /// the limits.
    void tidy(std::size_t mostCauses = maxCauses);
    /// Counts the rest of the records as unlisted.
    void keepLongest(std::size_t most);
    /// Why some are missing, if any are. Throttling is no flaw if misses cover it.
    std::optional<std::string> flaw(bool withDeadline = false) const;
    std::uint64_t worstNs() const { return std::max(lengths.maxNs, openNs); }

    Histogram lengths;
    std::uint64_t openNs = 0;          // How long the one under way at the end has lasted.
    std::uint64_t foreignSwitches = 0; // Switches to other tasks.
    std::vector<CauseTally> causes;
    std::uint64_t thresholdNs = 0;
    std::vector<Interruption> records;
    std::uint64_t unlisted = 0;       // Long enough for a record, but there was no room.
    std::uint64_t lostEvents = 0;     // The buffer was full.
    std::uint64_t missedSwitches = 0; // The kernel did not tell of them.
    std::uint64_t throttles = 0;      // The CPU went idle though the workload was runnable.
    std::uint64_t intervalNs = 0;     // The time that was traced.
    bool isProtected = false;         // At the end of that time. The advice allows for it.
};

} // namespace coreshield
