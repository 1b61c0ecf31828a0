// What the doctor can learn only from the helper.
#pragma once

#include "model/status.h"

namespace coreshield {

/// The outcome of loading and attaching the eBPF programs.
struct FeatureTrial {
    static void fields(auto& self, auto&& visit) { visit("unavailable", self.unavailable); }

    std::vector<Note> unavailable;
};

/// System management interrupts, in which the firmware stops every CPU unseen by the kernel.
struct SmiCount {
    static void fields(auto& self, auto&& visit) {
        visit("count", self.count);
        visit("interval_ns", self.intervalNs);
    }

    std::uint64_t count = 0;
    std::uint64_t intervalNs = 0; // Since the helper started.
};

} // namespace coreshield
