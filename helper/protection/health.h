#pragma once

#include "base/clock.h"
#include "model/intruder.h"
#include "system/kernel_status.h"

namespace coreshield {

/// Why a protection that has any of `cpus` is partial.
struct Trouble {
    bool operator==(const Trouble&) const = default;

    CpuSet cpus;
    std::string text;
};

/// A user's thread that may run on protected CPUs, though it is not admitted to them.
struct ForeignTask {
    bool operator==(const ForeignTask&) const = default;

    Pid tid = 0;
    std::string name;
    CpuSet cpus;
};

/// What is amiss at present, as far as a quick look at the kernel cannot tell.
struct Health {
    bool operator==(const Health&) const = default;

    std::vector<Trouble> troubles;
    IrqRefusals refusals;
    std::vector<ForeignTask> foreignTasks;
};

/// What has happened since the service last asked.
struct News {
    void tell(std::string id, std::string summary) {
        events.push_back(
            {unixTimeNs() / 1'000'000, std::move(id), std::move(summary), monotonicNs()});
    }

    std::vector<Event> events;
    std::vector<Intruder> evicted;
    std::vector<Pid> admitted;
    bool masksChanged = false;
};

} // namespace coreshield
