// What passes between a guest and its hypervisor, as a sample holds it.
#pragma once

#include "base/ids.h"

#include <vector>

namespace coreshield {

/// Time that the host took from a virtual CPU, by /proc/stat, which counts it in steps of 10 ms.
struct Steal {
    static void fields(auto& self, auto&& visit) {
        visit("interval_ns", self.intervalNs);
        visit("ns", self.ns);
    }

    Steal& operator+=(const Steal& other);
    double share() const;

    std::uint64_t intervalNs = 0; // About a second: only every tenth sample has one.
    std::uint64_t ns = 0;
};

/// The exits of one kind that a vCPU made to its host. Each lasts until it enters its guest again.
struct ExitStats {
    static constexpr bool isRow = true;
    static void fields(auto& self, auto&& visit) {
        visit("name", self.name);
        visit("count", self.count);
        visit("ns", self.ns);
        visit("worst_ns", self.worstNs);
    }

    std::string name; // Empty for the sum of those that are not listed singly.
    std::uint64_t count = 0;
    std::uint64_t ns = 0;
    std::uint64_t worstNs = 0;
};

/// A thread that runs a virtual CPU. The one with TID 0 is the sum of those not listed singly.
struct VcpuUsage {
    static void fields(auto& self, auto&& visit) {
        visit("pid", self.pid);
        visit("tid", self.tid);
        visit("uid", self.uid);
        visit("vm", self.vm);
        visit("index", self.index);
        visit("exits", self.exits);
        visit("hypercalls", self.hypercalls);
        visit("returns", self.returns);
    }

    /// Keeps the figures and drops the identity.
    VcpuUsage anonymous() const;
    /// "vCPU 0 of web"
    std::string label() const;
    std::uint64_t exitCount() const;

    Pid pid = 0;
    Pid tid = 0;
    Uid uid = 0;
    std::string vm;
    std::uint32_t index = 0;
    std::vector<ExitStats> exits;
    std::vector<ExitStats>
        hypercalls; // Each is inside an exit, and so is each return to user space.
    std::vector<ExitStats> returns;
};

/// Merges equal rows, puts the busiest first, and sums those past `most` in one.
void tidyVcpus(std::vector<VcpuUsage>& vcpus, std::size_t most);

} // namespace coreshield
