#include "helper/ebpf/run_statistics.h"

#include "base/rows.h"
#include "base/text.h"
#include "helper/ebpf/loading.h"
#include "helper/ebpf/record_text.h"

namespace coreshield {
namespace {

/// The descriptors tell of every program and table, whichever part of the helper loaded it.
struct BpfObjects {
    BpfObjects() {
        std::map<std::uint64_t, std::string> hooks;
        std::map<std::uint64_t, std::uint64_t> tables; // Some have two descriptors.
        for (const std::string& fd : listFolder("/proc/self/fdinfo")) {
            const std::string text = readValue("/proc/self/fdinfo/" + fd);
            const auto fact = [&](const std::string& key) {
                return trimmed(lineAfter(text, key + ":"));
            };
            const auto number = [&](const char* key) {
                return toNumber<std::uint64_t>(fact(key)).value_or(0);
            };
            if (!fact("link_id").empty()) {
                hooks[number("prog_id")] = fact("tp_name");
            } else if (!fact("map_id").empty()) {
                // Linux 6.1 counts 0 bytes for a ring.
                const bool isRing = number("map_type") == BPF_MAP_TYPE_RINGBUF;
                tables[number("map_id")] =
                    std::max(number("memlock"), isRing ? number("max_entries") : 0);
            } else if (!fact("prog_id").empty()) {
                bytes += number("memlock");
                addProgram(toNumber<int>(fd).value_or(-1));
            }
        }
        for (const auto& table : tables) {
            bytes += table.second;
        }
        std::erase_if(attached, [&](const auto& each) { return !hooks.contains(each.first); });
        for (auto& [id, cost] : attached) {
            cost.hook = hooks[id].empty() ? cost.hook : hooks[id];
        }
    }

    void addProgram(int fd) {
        bpf_prog_info facts{};
        std::uint32_t size = sizeof(facts);
        if (bpf_obj_get_info_by_fd(fd, &facts, &size) == 0) {
            attached[facts.id] = {textOf(facts.name), facts.run_cnt, facts.run_time_ns};
        }
    }

    std::map<std::uint64_t, HookCost> attached;
    std::uint64_t bytes = 0;
};

} // namespace

RunStatistics::RunStatistics() : enabled_(bpf_enable_stats(BPF_STATS_RUN_TIME)) {
    if (!enabled_) {
        throw Error(ErrorKind::Unsupported,
                    "The programs cannot be timed, because {}. Run the helper outside "
                    "any container, with CAP_SYS_ADMIN.",
                    refusal(-enabled_.get()).what());
    }
    before_ = BpfObjects().attached;
}

void RunStatistics::addTo(Overhead& overhead) const {
    const BpfObjects now;
    overhead.ebpfBytes = now.bytes;
    for (const auto& [id, total] : now.attached) {
        const HookCost earlier = before_.contains(id) ? before_.at(id) : HookCost{};
        overhead.hooks.push_back({total.hook, total.runs - earlier.runs, total.ns - earlier.ns});
    }
    mergeRows(
        overhead.hooks, [](const HookCost& row) { return std::string_view(row.hook); },
        [](const HookCost& row) { return row.ns; },
        [](HookCost& row, const HookCost& other) {
            row.runs += other.runs;
            row.ns += other.ns;
        });
}

} // namespace coreshield
