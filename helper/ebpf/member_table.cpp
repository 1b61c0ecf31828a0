#include "helper/ebpf/member_table.h"

#include "system/process.h"

#include <algorithm>
#include <atomic>
#include <map>

namespace coreshield {
namespace {

Pid pidIn(std::uint64_t entry) {
    return static_cast<Pid>(entry >> CS_MEMBER_PID_SHIFT);
}

/// The programs write meanwhile. `change` gives the new entry, or nothing to leave it alone.
bool update(__u64& place, const auto& change) {
    const std::atomic_ref entry(place);
    __u64 seen = entry.load();
    while (const std::optional<__u64> wanted = change(seen)) {
        if (entry.compare_exchange_weak(seen, *wanted)) {
            return true;
        }
    }
    return false;
}

} // namespace

void MemberTable::enter(Pid pid, std::uint64_t bits) {
    const auto join = [&](__u64 entry) {
        return pidIn(entry) == pid ? std::optional<__u64>(entry | bits) : std::nullopt;
    };
    const auto take = [&](__u64 entry) {
        return entry == 0 || (entry & CS_MEMBER_ENDED) != 0
                   ? std::optional<__u64>((__u64{pid} << CS_MEMBER_PID_SHIFT) | bits)
                   : std::nullopt;
    };
    auto& set = shared_->sets[pid % CS_MEMBER_SETS];
    if (std::ranges::none_of(set, [&](__u64& place) { return update(place, join); }) &&
        std::ranges::none_of(set, [&](__u64& place) { return update(place, take); })) {
        ++std::atomic_ref(shared_->overflows);
    }
}

/// A child that is born after its parent was entered enters by itself. The second walk finds those
/// that were born during the first.
void MemberTable::add(const std::set<Pid>& roots, std::uint64_t bits) {
    std::set<Pid> entered;
    for (const Pid pid : roots) {
        enter(pid, bits);
    }
    for (int walk = 0; walk < 2 && !roots.empty() && (walk == 0 || !entered.empty()); ++walk) {
        std::multimap<Pid, Pid> children;
        for (const Pid pid : allProcesses()) {
            if (const auto stat = TaskStat::read({pid, pid}); stat && stat->state != 'Z') {
                children.emplace(stat->parent, pid);
            }
        }
        for (std::vector<Pid> parents(roots.begin(), roots.end()); !parents.empty();) {
            auto child = children.extract(parents.back());
            if (!child) {
                parents.pop_back();
                continue;
            }
            parents.push_back(child.mapped());
            if (entered.insert(child.mapped()).second) {
                enter(child.mapped(), bits);
            }
        }
    }
}

void MemberTable::remove(std::uint64_t bits) {
    for (auto& set : shared_->sets) {
        for (__u64& place : set) {
            update(place, [bits](__u64 entry) -> std::optional<__u64> {
                if ((entry & bits) == 0) {
                    return std::nullopt;
                }
                return (entry & CS_MEMBERSHIPS & ~bits) != 0 ? entry & ~bits : 0;
            });
        }
    }
}

std::uint64_t MemberTable::membershipsOf(Pid pid) const {
    for (__u64& place : shared_->sets[pid % CS_MEMBER_SETS]) {
        if (const __u64 entry = std::atomic_ref(place).load(); pidIn(entry) == pid) {
            return entry & CS_MEMBERSHIPS;
        }
    }
    return 0;
}

std::set<Pid> MemberTable::processesWith(std::uint64_t bits) const {
    std::set<Pid> pids;
    for (auto& set : shared_->sets) {
        for (__u64& place : set) {
            if (const __u64 entry = std::atomic_ref(place).load(std::memory_order_relaxed);
                (entry & bits) != 0 && (entry & CS_MEMBER_ENDED) == 0) {
                pids.insert(pidIn(entry));
            }
        }
    }
    return pids;
}

std::uint64_t MemberTable::overflows() const {
    return std::atomic_ref(shared_->overflows).load();
}

} // namespace coreshield
