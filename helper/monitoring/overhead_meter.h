#pragma once

#include "helper/ebpf/run_statistics.h"
#include "helper/loop/event_loop.h"

namespace coreshield {

/// Measures what the helper itself takes, for each caller that asks.
class OverheadMeter {
public:
    using Done = std::function<void(const Overhead&)>;

    explicit OverheadMeter(EventLoop& loop);

    /// Throws if such a measurement cannot be begun.
    void check(std::uint32_t milliseconds) const;
    void measure(const std::string& busName, std::uint32_t milliseconds, Done done);
    /// For a client that has left the bus.
    void forget(const std::string& busName);
    bool isIdle() const { return byEndNs_.empty(); }

private:
    struct Measurement {
        std::string busName;
        Done done;
        RunStatistics programs;
        std::uint64_t startNs = 0;
        std::uint64_t startCpuNs = 0;
    };

    void finishFirst();
    void setTimer();

    std::multimap<std::uint64_t, Measurement> byEndNs_;
    EventLoop::Source& timer_;
};

} // namespace coreshield
