// The helper's side of bpf/monitor_entries.h.
#pragma once

#include "bpf/monitor_abi.h"
#include "helper/ebpf/loading.h"

#include <atomic>
#include <set>

namespace coreshield {

/// The entries of all tasks, or of all IRQ lines: those in slots, and those that spilled.
template <class Value>
class EntryStore {
public:
    using Table = std::map<Cpu, std::map<std::uint32_t, Value>>;

    EntryStore(std::span<cs_cpu_memory> cpus, const bpf_map* map) : cpus_(cpus), map_(map) {}

    Table read(const CpuSet& wanted) {
        Table table = readSpilled(wanted);
        for (const Cpu cpu : wanted.list()) {
            for (std::size_t slot = 0; slot < CS_SLOTS; ++slot) {
                if (const auto owner = std::atomic_ref(slotsOf(cpu).owners[slot]).load()) {
                    absorb(table[cpu][owner - 1], valueAt(cpu, slot));
                }
            }
        }
        return table;
    }

    void remove(Cpu cpu, std::uint32_t id) {
        std::uint32_t owner = id + 1;
        std::atomic_ref(slotsOf(cpu).owners[id % CS_SLOTS]).compare_exchange_strong(owner, 0);
        if (const cs_key key{cpu, id}; spilled_.erase({cpu, id}) > 0) {
            bpf_map__delete_elem(map_, &key, sizeof(key), 0);
        }
    }

    /// The CPU must not be watched.
    void clear(Cpu cpu) {
        if (slotsOf(cpu).spills > 0) {
            Table table = walk();
            for (const auto& entry : table[cpu]) {
                remove(cpu, entry.first);
            }
        }
        slotsOf(cpu) = {};
        spillsSeen_.erase(cpu);
    }

private:
    static constexpr bool holdsTasks = std::is_same_v<Value, cs_task>;
    /// Walking the map takes as long as this many lookups, even if it is empty.
    static constexpr std::size_t lookupsPerWalk = 100;

    static void absorb(cs_counter& entry, cs_counter later) {
        entry = {entry.count + later.count, entry.ns + later.ns};
    }

    static void absorb(cs_task& entry, cs_task later) {
        if (later.switches > 0) { // Or it is still being filled in.
            later.switches += entry.switches;
            later.run_ns += entry.run_ns;
            later.interrupted_ns += entry.interrupted_ns;
            entry = later;
        }
    }

    cs_slots& slotsOf(Cpu cpu) const {
        return holdsTasks ? cpus_[cpu].task_slots : cpus_[cpu].line_slots;
    }

    Value valueAt(Cpu cpu, std::size_t slot) const {
        if constexpr (holdsTasks) {
            return cpus_[cpu].tasks[slot];
        } else {
            return cpus_[cpu].lines[slot];
        }
    }

    Table walk() {
        Table table;
        spilled_.clear();
        readEntries<cs_key, Value>(map_, [&](const cs_key& key, const Value& value) {
            table[key.cpu][key.id] = value;
            spilled_.emplace(key.cpu, key.id);
        });
        return table;
    }

    Table readSpilled(const CpuSet& wanted) {
        bool hasGrown = false;
        for (const Cpu cpu : wanted.list()) {
            const std::uint32_t spills = std::atomic_ref(slotsOf(cpu).spills).load();
            hasGrown |= std::exchange(spillsSeen_[cpu], spills) != spills;
        }
        if (hasGrown || spilled_.size() > lookupsPerWalk) {
            return walk();
        }
        Table table;
        for (const auto& [cpu, id] : spilled_) {
            const cs_key key{cpu, id};
            bpf_map__lookup_elem(map_, &key, sizeof(key), &table[cpu][id], sizeof(Value), 0);
        }
        return table;
    }

    std::span<cs_cpu_memory> cpus_;
    const bpf_map* map_;
    std::set<std::pair<Cpu, std::uint32_t>> spilled_;
    std::map<Cpu, std::uint32_t> spillsSeen_;
};

} // namespace coreshield
