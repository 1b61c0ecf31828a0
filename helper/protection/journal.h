// What the helper has changed, written down before each change so that any of it can be undone.
#pragma once

#include "helper/protection/affinity_ledger.h"

#include <array>

namespace coreshield {

struct Change {
    enum class Kind {
        Controller, // The cpuset controller was turned on in the root cgroup.
        Partition,  // `target` is the cgroup that was made.
        Admission,  // `target` is the cgroup made for a process of `uid`, which was in `before`.
    };

    static void fields(auto& self, auto&& visit) {
        visit("kind", self.kind);
        visit("target", self.target);
        visit("before", self.before);
        visit("uid", self.uid);
    }

    Kind kind = Kind::Partition;
    std::string target;
    std::string before;
    Uid uid = 0;
};

constexpr auto namesOf(Change::Kind /*tag*/) {
    return std::array{"controller", "partition", "admission"};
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
    }

    CpuSet cpus;
    std::string cgroup;
    Uid owner = 0;
    bool persistent = false;
    std::vector<std::string> leases; // Unique bus names. Unless persistent, it ends with the last.
    bool established = false;        // False while it is being made or undone.
    std::vector<Change> changes;     // Oldest first.
};

using Protections = std::vector<Protection>;

CpuSet cpusOf(const Protections& protections);

struct Journal {
    static constexpr unsigned formatVersion = 1;

    static void fields(auto& self, auto&& visit) {
        visit("protections", self.protections);
        visit("shared_changes", self.sharedChanges);
        visit("affinities", self.affinities);
    }

    /// An absent file is an empty journal. Throws if it is damaged or from a newer release.
    static Journal load(const Path& file);
    /// An empty journal leaves no file.
    void save(const Path& file) const;

    Protections protections;
    std::vector<Change> sharedChanges; // Undone with the last protection.
    AffinityLedger affinities;
};

} // namespace coreshield
