#include "helper/ebpf/workload_indexes.h"

#include "base/rows.h"
#include "system/cgroups.h"

namespace coreshield {
namespace {

bool isForPicks(std::size_t index) {
    return (CS_PICKED_WORKLOADS & (1U << index)) != 0;
}

} // namespace

bool WorkloadIndexes::configure(const std::vector<Subscription>& subscriptions,
                                const Admitted& admitted) {
    const bool haveChanged = std::exchange(admitted_, admitted).admissions != admitted.admissions;
    std::set<Pid> picked;
    for (const Subscription& subscription : subscriptions) {
        picked.insert(subscription.picked());
    }
    pick(std::move(picked));
    std::erase_if(byPid_, [&](const auto& each) {
        return !contains(subscriptions, each.first, &Subscription::workload);
    });
    admit();

    const auto before = std::exchange(identities_, {});
    for (const Subscription& subscription : subscriptions) {
        const auto* found = std::ranges::find(picks_, subscription.picked(), &Pick::pid);
        for (const Cpu cpu : subscription.cpus.list()) {
            identities_[cpu].at(static_cast<std::size_t>(found - picks_.data())) = found->identity;
        }
    }
    for (const auto& [cpu, id] : admitted_.protections) {
        Identities& identities = identities_[cpu];
        // An admission that has ended may have time that no sample holds yet.
        for (std::size_t index = 0; index < identities.size(); ++index) {
            if (index == CS_ADMITTED_WORKLOAD ||
                (!isForPicks(index) && before.contains(cpu) && before.at(cpu).at(index) == id)) {
                identities.at(index) = id;
            }
        }
        for (const auto& [cgroup, admission] : admitted_.admissions) {
            if (admission.cpus.contains(cpu)) {
                identities.at(byCgroup_.at(cgroup)) = id;
            }
        }
    }
    return haveChanged;
}

void WorkloadIndexes::pick(std::set<Pid> wanted) {
    wanted.erase(0);
    for (std::size_t index = 1; index < picks_.size(); ++index) {
        if (Pick& each = picks_.at(index); each.pid != 0 && wanted.erase(each.pid) == 0) {
            members_.remove(1U << index);
            each = {};
        }
    }
    for (std::size_t index = 1; index < picks_.size() && !wanted.empty(); ++index) {
        if (Pick& each = picks_.at(index); each.pid == 0) {
            each = {wanted.extract(wanted.begin()).value(), ++picksMade_};
            members_.remove(1U << index); // A child may have entered as the last pick was removed.
            members_.add({each.pid}, 1U << index);
        }
    }
}

/// If a CPU has more admissions than there are indexes, the latest share the last.
void WorkloadIndexes::admit() {
    const auto& admissions = admitted_.admissions;
    std::erase_if(byCgroup_, [&](const auto& each) { return !admissions.contains(each.first); });
    for (const auto& [cgroup, admission] : admissions) {
        const auto isTaken = [&, &own = cgroup, &cpus = admission.cpus](std::size_t index) {
            return std::ranges::any_of(byCgroup_, [&](const auto& other) {
                return other.first != own && other.second == index &&
                       admissions.at(other.first).cpus.intersects(cpus);
            });
        };
        std::uint8_t& index = byCgroup_[cgroup];
        while ((isForPicks(index) || isTaken(index)) && index < CS_MAX_WORKLOADS - 1) {
            ++index;
        }
        byPid_[admission.pid] = index;
    }
}

WorkloadIndexes::Identities WorkloadIndexes::identitiesOn(Cpu cpu) const {
    const auto found = identities_.find(cpu);
    return found != identities_.end() ? found->second : Identities{};
}

std::vector<std::size_t> WorkloadIndexes::indexesOf(const Subscription& subscription,
                                                    Cpu cpu) const {
    const auto isWanted = [&](std::size_t index) {
        if (isForPicks(index) || subscription.picked() != 0) {
            return isForPicks(index) && picks_.at(index).pid == subscription.picked();
        }
        const auto own = byPid_.find(subscription.workload);
        return subscription.workload == 0 || (own != byPid_.end() && own->second == index);
    };
    const Identities identities = identitiesOn(cpu);
    std::vector<std::size_t> indexes;
    for (std::size_t index = 0; index < identities.size(); ++index) {
        if (identities.at(index) != 0 && isWanted(index)) {
            indexes.push_back(index);
        }
    }
    return indexes;
}

std::uint32_t WorkloadIndexes::workloadsOf(ThreadId thread) const {
    const std::string cgroup = byCgroup_.empty() ? "" : cgroupOf(thread.tid).value_or("");
    std::uint32_t admitted = 0;
    std::size_t deepest = 0;
    for (const auto& [id, admission] : admitted_.admissions) {
        if (isWithin(cgroup, admission.cgroup) && admission.cgroup.size() > deepest) {
            deepest = admission.cgroup.size();
            admitted = 1U << byCgroup_.at(id);
        }
    }
    return admitted | (members_.membershipsOf(thread.pid) & CS_PICKED_WORKLOADS);
}

} // namespace coreshield
