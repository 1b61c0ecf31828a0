#include "helper/protection/upgrade.h"

#include "base/rows.h"
#include "base/stored_json.h"
#include "helper/protection/child_cgroups.h"

namespace coreshield {
namespace {

struct OldProtection {
    static void fields(auto& self, auto&& visit) {
        visit("cpus", self.now.cpus);
        visit("cgroup", self.now.slice);
        visit("owner_uid", self.now.owner);
        visit("persistent", self.now.persistent);
        visit("leases", self.leases);
        visit("established", self.established);
        visit("changes", self.changes);
        visit("options", self.now.options);
        visit("by_rule", self.now.byRule);
    }

    Protection now;
    std::vector<std::string> leases;
    bool established = false;
    std::vector<Upgrade::Moved> changes;
};

struct OldLedger {
    static void fields(auto& self, auto&& visit) {
        AffinityLedger::fields(self.now, visit);
        visit("threads", self.now.entries);
    }

    AffinityLedger now;
};

struct OldJournal {
    static void fields(auto& self, auto&& visit) {
        visit("protections", self.protections);
        visit("shared_changes", self.sharedChanges);
        visit("affinities", self.ledger);
        visit("splits", self.splits);
        visit("settings", self.now.settings);
        visit("irqbalance", self.now.irqbalance);
    }

    Journal now;
    OldLedger ledger;
    std::vector<OldProtection> protections;
    std::vector<Upgrade::Moved> sharedChanges; // Only that the root's controller was turned on.
    std::vector<Upgrade::Moved> splits;
};

std::vector<AdmitRequest> requestsFor(const Upgrade::Moved& moved) {
    std::vector<AdmitRequest> requests;
    const bool isThread = moved.kind == "thread";
    for (const Pid id : isThread ? threadsIn(moved.target) : processesIn(moved.target)) {
        const auto request = attempt([&] {
            return AdmitRequest::of(moved.cpus, WorkloadName::of({id, isThread ? id : 0}), {});
        });
        if (request.ok() && !moved.cpus.empty()) {
            requests.push_back(request.value());
        }
    }
    return requests;
}

} // namespace

Journal loadOldJournal(const Path& file) {
    auto old = loadVersioned<OldJournal>(file, Journal::formatVersion);
    Journal& journal = old.now;
    journal.affinities = std::move(old.ledger.now);
    for (OldProtection& each : old.protections) {
        each.now.stage = each.established ? Stage::InForce : Stage::Ending;
        journal.protections.push_back(each.now);
        for (const std::string& busName : each.leases) {
            journal.upgrade.leases.push_back({each.now.slice, busName});
        }
        std::ranges::copy_if(
            each.changes, std::back_inserter(journal.upgrade.moved),
            [](const Upgrade::Moved& change) { return change.kind != "partition"; });
    }
    append(journal.upgrade.moved, old.splits);
    if (!old.sharedChanges.empty()) {
        journal.claims.push_back({.cgroup = "/", .id = cgroupId("/"), .enabled = true});
    }
    for (AffinityLedger::Entry& entry : journal.affinities.entries) {
        entry.given = entry.seen == entry.own ? CpuSet{} : entry.seen;
    }
    return journal;
}

std::vector<AdmitRequest> sendBack(const std::vector<Upgrade::Moved>& moved, Slices& slices) {
    std::vector<AdmitRequest> requests;
    for (const Upgrade::Moved& each : moved) {
        append(requests, requestsFor(each));
    }
    for (const Upgrade::Moved& each : moved) {
        retryWhileBusy([&] { // They may fork meanwhile.
            for (const Pid pid : processesIn(each.target)) {
                if (each.before.empty() ||
                    failureOf(attempt([&] { moveProcess(pid, each.before); }))) {
                    slices.shelter(pid, each.uid);
                }
            }
            removeCgroup(each.target);
        });
    }
    return requests;
}

} // namespace coreshield
