#pragma once

#include "helper/monitoring/intruder_monitor.h"
#include "helper/monitoring/subscribers.h"

namespace coreshield {

/// Reads the status from the kernel, and sends it to the subscribers when it has changed.
class StatusPublisher {
public:
    using Notes = std::function<std::vector<Note>()>;

    /// `unavailable` gives what else is not working.
    StatusPublisher(Subscribers& subscribers, const ProtectionQueue& queue,
                    const IntruderMonitor& intruders, Notes unavailable)
        : subscribers_(subscribers), queue_(queue), intruders_(intruders),
          unavailable_(std::move(unavailable)) {}

    Status status();
    void publishIfChanged();
    void addEvents(std::vector<Event> events);
    void clearEvents() { events_.clear(); }

private:
    Subscribers& subscribers_;
    const ProtectionQueue& queue_;
    const IntruderMonitor& intruders_;
    Notes unavailable_;
    std::vector<Event> events_;
    Status last_;
    std::uint64_t disturbancesAtLast_ = 0;
    std::string fingerprint_;
};

} // namespace coreshield
