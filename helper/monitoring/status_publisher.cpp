#include "helper/monitoring/status_publisher.h"

#include "base/rows.h"
#include "helper/protection/read_back.h"

#include <spdlog/spdlog.h>

namespace coreshield {

Status StatusPublisher::status() {
    const auto& [journal, health, news, disturbances] = queue_.snapshot();
    if (std::exchange(disturbancesAtLast_, disturbances) != disturbances) {
        last_ = {};
    }
    Status status = queue_.isOutOfDate()
                        ? Status{}
                        : readStatus(journal, health, intruders_.seesAll(), nullptr);
    if (queue_.isOutOfDate()) { // Also if a handover began during that reading.
        status = readStatus(journal, health, intruders_.seesAll(), &last_);
    }
    last_ = status;
    append(status.unavailable, unavailable_());
    status.events = events_;
    return status;
}

void StatusPublisher::publishIfChanged() {
    const auto& [journal, health, news, disturbances] = queue_.snapshot();
    if (subscribers_.empty()) {
        fingerprint_.clear();
        return;
    }
    std::string fingerprint =
        fmt::format("{} {} {}", statusFingerprint(journal, health),
                    events_.empty() ? 0 : events_.back().monotonicNs, health.refusals.size());
    for (const Note& note : unavailable_()) {
        fingerprint += note.id == feature::rules ? note.summary : "";
    }
    if (std::exchange(fingerprint_, fingerprint) != fingerprint) {
        subscribers_.sendStatus(status());
    }
}

void StatusPublisher::addEvents(std::vector<Event> events) {
    constexpr std::ptrdiff_t maxEvents = 20;
    for (Event& event : events) {
        spdlog::info("{}", event.summary);
        events_.push_back(std::move(event));
    }
    events_.erase(events_.begin(), events_.end() - std::min(maxEvents, std::ssize(events_)));
}

} // namespace coreshield
