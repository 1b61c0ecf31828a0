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

/// What is amiss at present, as far as the kernel's state cannot tell.
struct Health {
    bool operator==(const Health&) const = default;

    std::vector<Trouble> troubles;
    IrqRefusals refusals;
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
