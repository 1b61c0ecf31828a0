#pragma once

#include "helper/ebpf/cause_programs.h"
#include "helper/ebpf/cpu_ledger.h"
#include "helper/ebpf/loaded.h"
#include "helper/ebpf/name_resolver.h"

namespace coreshield {

/// Reads the rings of the traced CPUs, and turns their events into named interruptions.
class Tracer {
public:
    static constexpr std::size_t maxCpus = CS_MAX_TRACED;
    static constexpr std::uint32_t usualRingKib = 1024;

    struct Wanted {
        std::uint64_t identity = 0;
        std::uint64_t thresholdNs = UINT64_MAX; // The least that anyone wants.
    };

    /// By CPU, and by the index of a workload there.
    using Thresholds = std::map<Cpu, std::map<std::size_t, Wanted>>;

    struct Traced {
        Interruptions interruptions;
        std::vector<std::uint64_t> unlistedNs;
    };

    struct Reading {
        /// One subscriber's part.
        std::optional<Interruptions> view(Cpu cpu, const std::vector<std::size_t>& indexes,
                                          std::uint64_t thresholdNs) const;

        std::map<std::pair<Cpu, std::size_t>, Traced> workloads;
        std::optional<StartLog> starts;
        std::map<Cpu, std::vector<cs_record>> events; // In the order of time.
    };

    using Snapshots = std::function<std::optional<CpuSnapshot>(Cpu)>;

    Tracer(MonitorPrograms& programs, std::uint32_t ringKib, Snapshots snapshots);
    ~Tracer();

    /// Does what is slow, so that a trace of `cpus` can begin together with the counts. What it
    /// makes stays as long as this object: detaching, or freeing a ring, would interrupt every CPU.
    void equip(const CpuSet& cpus);
    /// Call it after each change of a CPU's settings. `wanted` includes CPUs without a workload.
    void configure(const CpuSet& wanted, const Thresholds& thresholds);
    /// What ended since the last call.
    Reading read();
    /// What a tracer has to do without. Empty while nobody traces.
    std::vector<Note> shortcomings() const;
    const std::optional<Note>& whyNoCauses() const { return causes_.whyNot; }
    NameResolver& resolver() { return resolver_; }

private:
    struct CpuRing;
    struct Followed {
        std::uint64_t identity = 0;
        InterruptionBuilder builder;
    };
    struct TracedCpu {
        std::map<std::size_t, Followed> workloads;
        std::uint64_t lostEvents = 0;
    };

    void addRing(Cpu cpu);
    void start(Cpu cpu);
    void follow(Cpu cpu, const std::map<std::size_t, Wanted>& thresholds, std::size_t records);
    void restartTheBlind(Cpu cpu);
    void readCpu(Cpu cpu, Reading& reading);

    MonitorPrograms& programs_;
    std::uint32_t ringKib_;
    Snapshots snapshots_;
    Loaded<CausePrograms> causes_;
    NameResolver resolver_;
    IpiLines ipiLines_;
    std::map<Cpu, std::unique_ptr<CpuRing>> rings_;
    std::map<Cpu, TracedCpu> traced_;
    bool anyTracer_ = false;
    std::optional<Note> whyNoRing_;
};

} // namespace coreshield
