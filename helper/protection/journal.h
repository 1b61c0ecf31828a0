// What the helper has changed, written down before each change so that any of it can be undone.
#pragma once

#include "common/kernel/knob.h"
#include "helper/protection/affinity_ledger.h"

#include <array>

namespace coreshield {

/// A change to the cgroup tree. `target` is the cgroup that was made.
struct Change {
    enum class Kind {
        Controller, // The cpuset controller was turned on in the root cgroup.
        Partition,
        Admission, // For process `pid` of `uid`, which was in `before`.
        Thread,    // Likewise, for its thread `tid` alone.
        Split,     // For the other threads of such a process, outside any partition.
    };

    static void fields(auto& self, auto&& visit) {
        visit("kind", self.kind);
        visit("target", self.target);
        visit("before", self.before);
        visit("uid", self.uid);
        visit("pid", self.pid);
        visit("tid", self.tid);
        visit("start_ticks", self.startTicks);
        visit("cpus", self.cpus);
    }

    bool admits() const { return kind == Kind::Admission || kind == Kind::Thread; }

    Kind kind = Kind::Partition;
    std::string target;
    std::string before;
    Uid uid = 0;
    Pid pid = 0;
    Pid tid = 0;
    std::uint64_t startTicks = 0; // Of `tid` if there is one, or else of `pid`.
    CpuSet cpus;                  // The mask that it was given.
};

constexpr auto namesOf(Change::Kind /*tag*/) {
    return std::array{"controller", "partition", "admission", "thread", "split"};
}

struct Protection {
    static void fields(auto& self, auto&& visit) {
        visit("cpus", self.cpus);
        visit("cgroup", self.cgroup);
        visit("owner_uid", self.owner);
        visit("persistent", self.persistent);
        visit("leases", self.leases);
        visit("established", self.established);
        visit("changes", self.changes);
        visit("options", self.options);
        visit("by_rule", self.byRule);
    }

    CpuSet cpus;
    std::string cgroup;
    Uid owner = 0;
    bool persistent = false;
    std::vector<std::string> leases; // Unique bus names. Unless persistent, it ends with the last.
    bool established = false;        // False while it is being made or undone.
    std::vector<Change> changes;     // Oldest first.
    ProtectOptions options;
    bool byRule = false; // It ends with its rule.
};

using Protections = std::vector<Protection>;

CpuSet cpusOf(const Protections& protections);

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
    static constexpr unsigned formatVersion = 2;

    static void fields(auto& self, auto&& visit) {
        visit("protections", self.protections);
        visit("shared_changes", self.sharedChanges);
        visit("affinities", self.affinities);
        visit("splits", self.splits);
        visit("settings", self.settings);
        visit("irqbalance", self.irqbalance);
    }

    /// An absent file is an empty journal. Throws if it is damaged or from a newer release.
    static Journal load(const Path& file);
    /// Whether something is left of a release.
    bool owesUndo() const {
        return affinities.disturbed || irqbalance.pending ||
               (protections.empty() && !settings.empty());
    }
    /// An empty journal leaves no file.
    void save(const Path& file) const;

    Protections protections;
    std::vector<Change> sharedChanges; // Undone with the last protection.
    AffinityLedger affinities;
    std::vector<Change> splits; // Each is undone with its process's last admitted thread.
    std::vector<Setting> settings;
    Ban irqbalance;
};

} // namespace coreshield
