// What the helper has changed, written down before each change so that any of it can be undone.
#pragma once

#include "helper/protection/affinity_ledger.h"
#include "model/status.h"
#include "system/cgroups.h"
#include "system/knob.h"
#include "system/pidfd.h"

#include <array>
#include <set>

namespace coreshield {

/// The next helper undoes whatever a crash has left in the first or the last.
enum class Stage { Starting, InForce, Ending };

constexpr auto namesOf(Stage /*tag*/) {
    return std::array{"starting", "in-force", "ending"};
}

struct Protection {
    static void fields(auto& self, auto&& visit) {
        visit("cpus", self.cpus);
        visit("slice", self.slice);
        visit("owner_uid", self.owner);
        visit("persistent", self.persistent);
        visit("leases", self.leases);
        visit("stage", self.stage);
        visit("options", self.options);
        visit("by_rule", self.byRule);
        visit("on_demand", self.onDemand);
    }

    CpuSet cpus;
    std::string slice;
    Uid owner = 0;
    bool persistent = false;
    std::vector<ProcessId> leases; // Unless persistent, it ends with the last of these processes.
    Stage stage = Stage::Starting;
    ProtectOptions options;
    bool byRule = false;   // It ends with its rule.
    bool onDemand = false; // It also lasts for as long as it has a workload.
};

using Protections = std::vector<Protection>;

/// Whether a workload needs a scheduling domain, which an isolated partition lacks.
enum class Balancing {
    Assumed,  // It does if it has several CPUs.
    Unneeded, // Each of its threads keeps to one CPU.
    Needed,   // For good, since each change of a partition's type disturbs.
};

constexpr auto namesOf(Balancing /*tag*/) {
    return std::array{"assumed", "unneeded", "needed"};
}

/// The tasks of one cgroup, and the CPUs that they were granted. A VM is one of these per vCPU.
struct Workload {
    static void fields(auto& self, auto&& visit) {
        visit("kind", self.subject.kind);
        visit("name", self.subject.name);
        visit("process", self.process);
        visit("tid", self.tid);
        visit("uid", self.uid);
        visit("cpus", self.cpus);
        visit("cgroup", self.cgroup);
        visit("cgroup_id", self.cgroupId);
        visit("home", self.home);
        visit("stage", self.stage);
        visit("guard_only", self.guardOnly);
        visit("trial_ends_ns", self.trialEndsNs);
        visit("balancing", self.balancing);
    }

    /// The cgroup that is to be its partition.
    std::string holder() const;
    bool operator==(const Workload&) const = default;

    WorkloadName subject;
    ProcessId process; // None for a unit or a container.
    Pid tid = 0;       // 0 unless it is one thread.
    Uid uid = 0;
    CpuSet cpus;
    std::string cgroup;
    std::uint64_t cgroupId = 0;
    std::string home; // Where `cgroup` was made for it. Empty if that is its own.
    Stage stage = Stage::Starting;
    bool guardOnly = false;        // The kernel has refused it a partition.
    std::uint64_t trialEndsNs = 0; // If set, it runs as root, and must have become `uid` by then.
    Balancing balancing = Balancing::Assumed;
};

/// A unit or VM that a rule names. It may pin itself to the CPUs before it is admitted.
struct ExpectedWorkload {
    bool fits(std::string_view unitPath) const;
    bool operator==(const ExpectedWorkload&) const = default;

    WorkloadName subject;
    std::optional<Uid> user;
    CpuSet cpus;
};

/// A cgroup on the way to a holder, whose cpuset files the helper may have changed.
struct Claim {
    static void fields(auto& self, auto&& visit) {
        visit("cgroup", self.cgroup);
        visit("id", self.id);
        visit("own_exclusive", self.ownExclusive);
        visit("holds", self.holds);
        visit("enabled", self.enabled);
        visit("youngest_child", self.youngestChild);
    }

    bool operator==(const Claim&) const = default;

    std::string cgroup;
    std::uint64_t id = 0;
    CpuSet ownExclusive;             // What its cpuset.cpus.exclusive held before.
    bool holds = false;              // The helper has made it a partition.
    bool enabled = false;            // The helper has turned the controller on for its children.
    std::uint64_t youngestChild = 0; // The highest ID among those at that moment.
};

/// What is left to do for a journal of version 2, whose workloads had left their cgroups.
struct Upgrade {
    struct Moved {
        static void fields(auto& self, auto&& visit) {
            visit("kind", self.kind);
            visit("target", self.target);
            visit("before", self.before);
            visit("uid", self.uid);
            visit("pid", self.pid);
            visit("cpus", self.cpus);
        }

        std::string kind; // "admission", "thread", or "split" for the other threads of its process.
        std::string target;
        std::string before;
        Uid uid = 0;
        Pid pid = 0;
        CpuSet cpus; // Empty if it is only to be sent back.
    };

    struct Lease {
        static void fields(auto& self, auto&& visit) {
            visit("slice", self.slice);
            visit("bus_name", self.busName);
        }

        std::string slice;
        std::string busName;
    };

    static void fields(auto& self, auto&& visit) {
        visit("moved", self.moved);
        visit("leases", self.leases);
    }

    std::vector<Moved> moved;
    std::vector<Lease> leases;
};

/// A knob that quieting has looked at.
struct Setting {
    static void fields(auto& self, auto&& visit) {
        visit("knob", self.knob);
        visit("own", self.own);
        visit("seen", self.seen);
        visit("written", self.written);
        visit("pending", self.pending);
        visit("refusal", self.refusal);
    }

    Knob knob;
    std::string own;      // The value that it would have without Core Shield.
    std::string seen;     // A value that differs from this later was set by someone else.
    std::string written;  // The helper's latest write, which the kernel may show otherwise.
    bool pending = false; // That write may or may not have happened.
    int refusal = 0;      // Its errno.
};

/// The CPUs that one run of irqbalance avoids.
struct Ban {
    static void fields(auto& self, auto&& visit) {
        visit("pid", self.pid);
        visit("own", self.own);
        visit("told", self.told);
        visit("told_ns", self.toldNs);
        visit("pending", self.pending);
    }

    Pid pid = 0;
    CpuSet own;
    CpuSet told;
    std::uint64_t toldNs = 0; // Monotonic. It shows its old bans until its next round.
    bool pending = false;     // It may not have heard.
};

struct Journal {
    static constexpr unsigned formatVersion = 3;

    static void fields(auto& self, auto&& visit) {
        visit("protections", self.protections);
        visit("workloads", self.workloads);
        visit("holders", self.holders);
        visit("claims", self.claims);
        visit("affinities", self.affinities);
        visit("settings", self.settings);
        visit("irqbalance", self.irqbalance);
        visit("upgrade", self.upgrade);
    }

    /// An absent file is an empty journal. Throws if it is damaged or from a newer release.
    static Journal load(const Path& file);
    /// Whether something is left of a release.
    bool owesUndo() const {
        return affinities.disturbed || irqbalance.pending ||
               (protections.empty() &&
                !(settings.empty() && claims.empty() && affinities.owed.empty()));
    }
    /// Whether the machine needs looking after.
    bool isActive() const { return !protections.empty() || !affinities.owed.empty(); }
    /// An empty journal leaves no file.
    void save(const Path& file) const;

    /// The innermost workload that has `cgroup` in it, if any.
    const Workload* workloadAt(std::string_view cgroup) const;
    const Workload* workloadOf(Pid tid) const { return workloadAt(cgroupOf(tid).value_or("")); }
    /// Whether a thread that is not admitted yet may keep this mask.
    bool isExpected(Pid tid, const CpuSet& mask) const;
    /// Whether a user has taken the thread's process, or its parent, off its CPUs. No rule then
    /// applies to it.
    bool wasWithdrawn(Pid tid) const;

    Protections protections;
    std::vector<Workload> workloads;
    Holders holders; // As they were last planned.
    std::vector<Claim> claims;
    AffinityLedger affinities;
    std::vector<Setting> settings;
    Ban irqbalance;
    Upgrade upgrade;
    std::vector<ExpectedWorkload> expected; // The rules say this anew after a restart.
    std::set<ProcessId> withdrawn;
};

} // namespace coreshield
