// What Core Shield itself took during a stretch of time.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace coreshield {

/// The helper's eBPF programs on one hook, summed over all CPUs, watched or not.
struct HookCost {
    static constexpr bool isRow = true;
    static void fields(auto& self, auto&& visit) {
        visit("hook", self.hook);
        visit("runs", self.runs);
        visit("ns", self.ns);
    }

    std::string hook; // A tracepoint, or else the start of the program's name.
    std::uint64_t runs = 0;
    std::uint64_t ns = 0;
};

struct Overhead {
    /// Throws unless it can be measured for that long.
    static void requireLength(double seconds);

    static void fields(auto& self, auto&& visit) {
        visit("interval_ns", self.intervalNs);
        visit("helper_cpu_ns", self.helperCpuNs);
        visit("helper_resident_bytes", self.helperResidentBytes);
        visit("ebpf_bytes", self.ebpfBytes);
        visit("hooks", self.hooks);
    }

    std::uint64_t intervalNs = 0;
    std::uint64_t helperCpuNs = 0;
    std::uint64_t helperResidentBytes = 0;
    std::uint64_t ebpfBytes = 0; // The kernel's memory for programs and tables.
    std::vector<HookCost> hooks; // All that are attached, the costliest first.
};

} // namespace coreshield
