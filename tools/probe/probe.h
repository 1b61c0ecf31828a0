#pragma once

#include "base/files.h"
#include "tools/probe/gap_matcher.h"

namespace coreshield {

struct ProbeMemory;

/// A process that spins on the clock, and notes each gap in it. It shares no address space with
/// its parent, whose TLB shootdowns would otherwise reach it. It dies with this object.
class Probe {
public:
    enum class Notes { Lengths, EachGap };

    struct Findings {
        std::uint64_t intervalNs = 0;
        std::uint64_t iterations = 0;
        Histogram gaps;
        std::uint64_t unlistedGaps = 0; // They came faster than takeGaps() was called.
    };

    /// The least threshold that this machine's clock allows.
    static std::uint64_t finestThresholdNs();

    /// It holds still until start(), so that it can first be put on its CPU.
    Probe(Notes notes, std::uint64_t thresholdNs);
    Probe(const Probe&) = delete;
    Probe& operator=(const Probe&) = delete;
    ~Probe();

    Pid pid() const { return static_cast<Pid>(pid_); }
    void start(std::optional<std::uint64_t> lengthNs);
    void stop();
    /// Throws if it was ended from outside.
    bool hasEnded();
    /// Those since the last call.
    std::vector<Gap> takeGaps();
    /// Once it has ended.
    Findings findings() const;

private:
    ProbeMemory* shared_ = nullptr;
    Pipe goAhead_ = Pipe::open();
    pid_t pid_ = 0;
    bool ended_ = false;
};

} // namespace coreshield
