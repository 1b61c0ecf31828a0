#pragma once

#include "base/cpu_set.h"
#include "base/ids.h"

#include <array>

namespace coreshield {

enum class Outcome {
    Refused,    // The call failed.
    Trimmed,    // The call succeeded, without the protected CPUs.
    Evicted,    // It was on a protected CPU, and was moved off.
    Redirected, // It asked for protected CPUs only, and was given the others.
};

constexpr auto namesOf(Outcome /*tag*/) {
    return std::array{"refused", "trimmed", "evicted", "redirected"};
}

/// A process's attempts with one outcome. The details are those of the latest.
struct Intruder {
    static void fields(auto& self, auto&& visit) {
        visit("id", self.id);
        visit("pid", self.pid);
        visit("name", self.name);
        visit("uid", self.uid);
        visit("executable", self.executable);
        visit("unit", self.unit);
        visit("target_pid", self.targetPid);
        visit("target_tid", self.targetTid);
        visit("target_name", self.targetName);
        visit("on_cpu", self.onCpu);
        visit("asked", self.asked);
        visit("granted", self.granted);
        visit("outcome", self.outcome);
        visit("count", self.count);
        visit("first_unix_ms", self.firstUnixMs);
        visit("last_unix_ms", self.lastUnixMs);
        visit("first_monotonic_ns", self.firstMonotonicNs);
        visit("last_monotonic_ns", self.lastMonotonicNs);
        visit("last_boot_ns", self.lastBootNs);
    }

    /// Dates its latest attempt, and its first if there was none.
    void noteAttemptAt(std::uint64_t momentNs);
    /// To order by. The time of day decides only in a recording that has nothing else.
    auto firstAttempt() const { return std::pair(firstMonotonicNs, firstUnixMs); }
    auto lastAttempt() const { return std::pair(lastMonotonicNs, lastUnixMs); }

    std::uint64_t id = 0; // Stays the same as the count grows.
    Pid pid = 0;
    std::string name;
    Uid uid = 0;
    std::string executable; // Shown only to root and to the same user, as in /proc.
    std::string unit;
    Pid targetPid = 0; // Whose mask was to change; 0 if the call failed before it found them.
    Pid targetTid = 0;
    std::string targetName;
    Cpu onCpu = 0;
    CpuSet asked;
    CpuSet granted;
    Outcome outcome = Outcome::Refused;
    std::uint64_t count = 1;
    std::uint64_t firstUnixMs = 0;
    std::uint64_t lastUnixMs = 0;
    std::uint64_t firstMonotonicNs = 0;
    std::uint64_t lastMonotonicNs = 0;
    std::uint64_t lastBootNs = 0;
};

struct IntruderReport {
    /// The oldest rows make way beyond this.
    static constexpr std::size_t maxRows = 1000;

    static void fields(auto& self, auto&& visit) {
        visit("intruders", self.intruders);
        visit("complete", self.complete);
        visit("requests_for_all_cpus", self.requestsForAllCpus);
        visit("lost_events", self.lostEvents);
        visit("why_unavailable", self.whyUnavailable);
    }

    /// Takes in a later report, whole or not, and returns the rows that are new or have grown.
    std::vector<Intruder> merge(const IntruderReport& news);

    std::vector<Intruder> intruders;
    bool complete = true; // False if it holds only the rows that changed.
    std::uint64_t requestsForAllCpus = 0;
    std::uint64_t lostEvents = 0; // Attempts that found no room in the ring or in the list.
    std::string whyUnavailable;   // Set if attempts are not being reported.
};

} // namespace coreshield
