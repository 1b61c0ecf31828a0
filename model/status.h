#pragma once

#include "model/workload_name.h"

#include <algorithm>
#include <array>

namespace coreshield {

enum class State {
    Unprotected,
    Partial,   // Something that should have worked did not.
    Protected, // No foreign user task can run there.
};

constexpr auto namesOf(State /*tag*/) {
    return std::array{"unprotected", "partial", "protected"};
}

/// Something that the user should know, and what to do about it.
struct Note {
    static void fields(auto& self, auto&& visit) {
        visit("id", self.id);
        visit("summary", self.summary);
        visit("fix", self.fix);
    }

    std::string text() const { return fix.empty() ? summary : summary + " " + fix; }
    bool operator==(const Note&) const = default;

    std::string id;
    std::string summary;
    std::string fix;
};

/// IDs of the notes in Status::unavailable.
namespace feature {
inline constexpr const char* monitor = "monitor";
inline constexpr const char* interruptSource = "interrupt-source";
inline constexpr const char* trace = "trace";
inline constexpr const char* deadlines = "deadlines";
inline constexpr const char* vms = "vms";
inline constexpr const char* shield = "shield";
inline constexpr const char* guard = "guard";
inline constexpr const char* protection = "protection";
inline constexpr const char* rules = "rules";
} // namespace feature

struct AdmittedProcess {
    static void fields(auto& self, auto&& visit) {
        visit("pid", self.pid);
        visit("uid", self.uid);
        visit("name", self.name);
        visit("tid", self.tid);
        visit("home", self.home);
    }

    Pid pid = 0;
    Uid uid = 0;
    std::string name;
    Pid tid = 0;      // 0 for the whole process.
    std::string home; // The cgroup that it was admitted in.
};

/// One admission, with all that has followed it onto the CPUs.
struct WorkloadStatus {
    static void fields(auto& self, auto&& visit) {
        visit("kind", self.kind);
        visit("name", self.name);
        visit("program", self.program);
        visit("uid", self.uid);
        visit("cpus", self.cpus);
    }

    WorkloadName subject() const { return {kind, name}; }
    /// "jackd (PID 700)", "the unit cron.service"
    std::string label() const;

    WorkloadName::Kind kind = WorkloadName::Kind::Process;
    std::string name;    // As in a WorkloadName.
    std::string program; // The name of a process or a thread.
    Uid uid = 0;
    CpuSet cpus;
};

/// The cgroup that some protected CPUs belong to at present.
struct Holder {
    enum class By { Partition, Guard };

    static void fields(auto& self, auto&& visit) {
        visit("cpus", self.cpus);
        visit("held_by", self.by);
        visit("cgroup", self.cgroup);
        visit("balanced", self.balanced);
    }

    bool operator==(const Holder&) const = default;

    CpuSet cpus;
    By by = By::Partition;
    std::string cgroup;
    bool balanced = false; // Whether the scheduler balances load among its CPUs.
};

constexpr auto namesOf(Holder::By /*tag*/) {
    return std::array{"partition", "guard"};
}

using Holders = std::vector<Holder>;

/// Something that happened to a protection, and what the helper did about it.
struct Event {
    static void fields(auto& self, auto&& visit) {
        visit("unix_ms", self.unixMs);
        visit("id", self.id);
        visit("summary", self.summary);
        visit("monotonic_ns", self.monotonicNs);
    }

    std::uint64_t unixMs = 0;
    std::string id;
    std::string summary;
    std::uint64_t monotonicNs = 0;
};

struct ProtectionStatus {
    static void fields(auto& self, auto&& visit) {
        visit("cpus", self.cpus);
        visit("state", self.state);
        visit("problem", self.problem);
        visit("owner_uid", self.owner);
        visit("persistent", self.persistent);
        visit("admitted", self.admitted);
        visit("options", self.options);
        visit("guarded", self.guarded);
        visit("workloads", self.workloads);
    }

    CpuSet cpus;
    State state = State::Unprotected;
    std::string problem; // Why it is partial.
    Uid owner = 0;
    bool persistent = true;
    std::vector<AdmittedProcess> admitted;
    std::vector<std::string> options;
    bool guarded = false; // eBPF keeps others off some of the CPUs, as no partition does.
    std::vector<WorkloadStatus> workloads;
};

struct Status {
    static void fields(auto& self, auto&& visit) {
        visit("state", self.state);
        visit("cpus", self.cpus);
        visit("protections", self.protections);
        visit("remaining", self.remaining);
        visit("unavailable", self.unavailable);
        visit("events", self.events);
        visit("holders", self.holders);
    }

    void add(ProtectionStatus protection) {
        state = protections.empty() ? protection.state : std::min(state, protection.state);
        cpus = cpus | protection.cpus;
        protections.push_back(std::move(protection));
    }

    /// The weakest state among `chosen`.
    State stateOf(const CpuSet& chosen) const {
        State weakest =
            !chosen.empty() && cpus.includes(chosen) ? State::Protected : State::Unprotected;
        for (const ProtectionStatus& protection : protections) {
            if (protection.cpus.intersects(chosen)) {
                weakest = std::min(weakest, protection.state);
            }
        }
        return weakest;
    }

    /// Whether all of `chosen` stays protected until it is released.
    bool isLasting(const CpuSet& chosen) const {
        return cpus.includes(chosen) && std::ranges::all_of(protections, [&](const auto& each) {
                   return each.persistent || !each.cpus.intersects(chosen);
               });
    }

    const Note* whyUnavailable(std::string_view featureId) const {
        const auto found = std::ranges::find(unavailable, featureId, &Note::id);
        return found == unavailable.end() ? nullptr : &*found;
    }

    State state = State::Unprotected; // That of the weakest protection.
    CpuSet cpus;
    std::vector<ProtectionStatus> protections;
    std::vector<Note> remaining;   // Kernel noise that still reaches the protected CPUs.
    std::vector<Note> unavailable; // Features that this machine does not allow.
    std::vector<Event> events;     // The latest, oldest first.
    Holders holders;
};

} // namespace coreshield
