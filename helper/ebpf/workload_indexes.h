#pragma once

#include "base/cpu_set.h"
#include "bpf/monitor_abi.h"
#include "helper/ebpf/member_table.h"
#include "model/trace_options.h"

#include <array>
#include <bit>
#include <map>

namespace coreshield {

/// What one subscriber watches.
struct Subscription {
    bool operator==(const Subscription&) const = default;

    /// The process that it has picked, or 0.
    Pid picked() const { return trace && trace->admission ? 0 : workload; }
    const CycleOptions* cycles() const {
        return trace && trace->cycles ? &*trace->cycles : nullptr;
    }
    /// Unchanged unless both follow cycles.
    Subscription withCyclesOf(const Subscription& other) const {
        Subscription copy = *this;
        if (copy.trace && copy.trace->cycles && other.cycles() != nullptr) {
            copy.trace->cycles = *other.cycles();
        }
        return copy;
    }

    CpuSet cpus;
    Pid workload = 0; // 0: whatever is admitted.
    std::optional<TraceOptions> trace;
    bool vms = false; // Whether it wants their exits.
};

/// What the monitor must know of the protections.
struct Admitted {
    struct Admission {
        bool operator==(const Admission&) const = default;

        std::string cgroup;
        CpuSet cpus;
        Pid pid = 0; // 0 for a unit or a container.
    };

    std::map<Cpu, std::uint64_t> protections;      // An ID for each protected CPU's.
    std::map<std::uint64_t, Admission> admissions; // By the ID of the cgroup.
};

/// Gives each picked process and each admission its index among the workloads of monitor_abi.h.
/// Admissions that share a CPU get different ones, and so take time from each other.
class WorkloadIndexes {
public:
    static constexpr std::size_t maxPicked = std::popcount(unsigned{CS_PICKED_WORKLOADS});

    /// Of each workload on a CPU. It changes when the index passes to another; 0 is out of use.
    using Identities = std::array<std::uint64_t, CS_MAX_WORKLOADS>;

    explicit WorkloadIndexes(MemberTable members) : members_(members) {}

    /// Says whether the admissions have changed.
    bool configure(const std::vector<Subscription>& subscriptions, const Admitted& admitted);

    const std::map<std::uint64_t, std::uint8_t>& byCgroup() const { return byCgroup_; }
    Identities identitiesOn(Cpu cpu) const;
    /// Those that make up the subscriber's workload there.
    std::vector<std::size_t> indexesOf(const Subscription& subscription, Cpu cpu) const;
    /// One bit for each workload that the thread belongs to, as the programs will find.
    std::uint32_t workloadsOf(ThreadId thread) const;
    bool isProtected(Cpu cpu) const { return admitted_.protections.contains(cpu); }

private:
    struct Pick {
        Pid pid = 0;
        std::uint64_t identity = 0;
    };

    void pick(std::set<Pid> wanted);
    void admit();

    MemberTable members_;
    std::array<Pick, maxPicked + 1> picks_; // By index; the first is never used.
    std::uint64_t picksMade_ = 0;
    Admitted admitted_;
    std::map<std::uint64_t, std::uint8_t> byCgroup_;
    std::map<Pid, std::uint8_t> byPid_; // It outlasts the admission while a subscriber names it.
    std::map<Cpu, Identities> identities_;
};

} // namespace coreshield
