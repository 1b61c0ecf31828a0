#pragma once

#include "base/files.h"
#include "client/child_process.h"
#include "tools/probe/gap_matcher.h"

#include <memory>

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
    /// One that sleeps, and wakes this often. Its gaps are how late each wake-up was.
    explicit Probe(std::chrono::nanoseconds period);

    Pid pid() const { return child_.pid(); }
    void start(std::optional<std::uint64_t> lengthNs);
    void stop();
    /// Throws if it was ended from outside.
    bool hasEnded();
    /// Those since the last call.
    std::vector<Gap> takeGaps();
    /// Once it has ended.
    Findings findings() const;

private:
    void awaitStart();
    [[noreturn]] void wakeEach(std::chrono::nanoseconds period);
    [[noreturn]] void spin(Notes notes, std::uint64_t thresholdNs, std::optional<double> tscNs);

    std::shared_ptr<ProbeMemory> shared_;
    Pipe goAhead_ = Pipe::open();
    ChildProcess child_;
    bool ended_ = false;
};

} // namespace coreshield
