#pragma once

#include <cstdint>

namespace coreshield {

/// A thread's policy and its parameters, laid out as the kernel's struct sched_attr.
struct Scheduling {
    static constexpr std::uint32_t fifo = 1;
    static constexpr std::uint32_t deadline = 6;

    static void fields(auto& self, auto&& visit) {
        visit("policy", self.policy);
        visit("flags", self.flags);
        visit("nice", self.nice);
        visit("priority", self.priority);
    }

    std::uint32_t size = sizeof(Scheduling);
    std::uint32_t policy = 0;
    std::uint64_t flags = 0;
    std::int32_t nice = 0;
    std::uint32_t priority = 0;
    std::uint64_t runtimeNs = 0;
    std::uint64_t deadlineNs = 0;
    std::uint64_t periodNs = 0;
};

} // namespace coreshield
