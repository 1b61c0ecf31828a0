#pragma once

#include "base/clock.h"
#include "model/interruptions.h"

#include <functional>

namespace coreshield {

/// Words a trace for people. As it stands it speaks of this machine, now. A recording puts in its
/// own clock and users.
struct TraceFormatter {
    /// The local time of day of a moment on CLOCK_MONOTONIC, to the microsecond.
    std::string moment(std::uint64_t momentNs) const;
    /// "80.0 µs at 14:02:07.123456 on CPU 3"
    std::string heading(const Interruption& record) const;
    /// "PID 12, SCHED_FIFO 50, alice, /usr/bin/make, build.scope"; empty for one that is hidden.
    std::string details(const Actor& actor) const;
    /// The cause, and who was behind it.
    std::string segment(const Segment& segment) const;

    std::function<std::uint64_t(std::uint64_t)> unixNs = unixNsAt;
    std::function<std::string(Uid)> user = userName;
};

/// "1,250: p50 2.10 µs, p99 …"
std::string spreadText(const Histogram& lengths);
/// The name of a cgroup, as "Docker container 3f2a1b9c0d4e" if it is a container's.
std::string unitText(const std::string& unit);
/// The cause, with the sender of an IPI.
std::string culpritOf(const Segment& segment);
/// Two spaces for each segment around it.
std::string indentOf(const Segment& segment);

} // namespace coreshield
