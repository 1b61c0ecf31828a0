#pragma once

#include "client/client.h"
#include "system/proc_sampler.h"
#include "system/self_placement.h"
#include "system/steal_meter.h"

namespace coreshield {

/// Keeps samples coming for the chosen CPUs: from the helper while it can be had, from /proc
/// otherwise. It can subscribe again when the helper restarts. Belongs to one thread.
class Feed {
public:
    struct Listener {
        std::function<void(const Sample&)> sample;
        /// From the helper, or else from the kernel's partition files.
        std::function<void(const Status&)> status;
        std::function<void(const IntruderReport&)> intruders;
        /// After each attempt to subscribe, and when the helper leaves: why there are no eBPF
        /// samples, or nothing if there are.
        std::function<void(const std::optional<Error>&)> link;
        /// With this, a trace that is refused gives way to plain watching. It is told why, or
        /// nothing if the trace was granted.
        std::function<void(const std::optional<Error>&)> trace;
    };

    enum class Reconnect { Never, Always };

    Feed(Listener listener, Reconnect reconnect);

    /// Replaces what is watched. A `workload` of 0 means whatever is admitted.
    void watch(const CpuSet& cpus, Pid workload, Prompt prompt,
               std::optional<TraceOptions> trace = {}, Prompt tracePrompt = Prompt::IfNeeded);
    /// See Client::batchSamples.
    void batchSamples(std::size_t count);
    /// Delivers a last sample, up to this moment.
    void finish();
    /// Runs the listener for what has come in. Returns early if `wakeFd` becomes readable.
    void pump(int wakeFd);

    /// Connects if need be, and throws if there is no bus.
    Client& client();

private:
    using Clock = std::chrono::steady_clock;

    void subscribe(Prompt prompt, Prompt tracePrompt);
    void onSubscribed(const Result<Status>& answer);
    void onFailure(const Error& error);
    void deliver(Sample sample);
    void runTimers();

    Listener listener_;
    Reconnect reconnect_;
    std::unique_ptr<Client> client_;
    SelfPlacement placement_;
    CpuSet cpus_;
    Pid workload_ = 0;
    std::optional<TraceOptions> trace_;
    std::uint64_t latestRequest_ = 0;
    std::uint64_t answeredRequest_ = 0;
    std::size_t samplesPerBatch_ = 1;
    bool subscribed_ = false;
    bool finishing_ = false;
    StealMeter steal_;
    std::optional<ProcSampler> fallback_;
    Clock::time_point nextSample_;
    Clock::time_point nextStatus_;
    std::optional<Clock::time_point> nextRetry_;
};

} // namespace coreshield
