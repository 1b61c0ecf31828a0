#pragma once

#include "helper/protection/health.h"
#include "helper/protection/starvation.h"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace coreshield {

/// Gives starved kernel threads a turn: those of the protected CPUs, and those of any CPU while the
/// helper itself is stuck in the kernel. So it has a thread of its own.
class StarvationWatch {
public:
    static constexpr const char* journalName = "turn.json";

    explicit StarvationWatch(const Path& runtimeFolder);

    void watch(const CpuSet& cpus);
    /// What has happened since the last call.
    std::vector<Event> takeEvents();

private:
    using Clock = StarvationDetector::Clock;

    void serve(const std::stop_token& stop);
    void tell(const StarvedThread& thread, bool gotTurn);

    Path journal_;
    StarvationDetector detector_;
    std::map<Cpu, Clock::time_point> toldAt_;

    std::mutex mutex_; // Guards the next two.
    CpuSet cpus_;
    News news_;
    std::condition_variable_any pause_;
    std::jthread thread_;
};

} // namespace coreshield
