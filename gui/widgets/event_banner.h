#pragma once

#include "gui/widgets/banner.h"
#include "model/status.h"

namespace coreshield {

/// The latest things that happened to the protections, until they are dismissed.
class EventBanner : public Banner {
    Q_OBJECT

public:
    EventBanner();

    void setEvents(const std::vector<Event>& events);

private:
    std::uint64_t latestNs_ = 0;
    std::uint64_t dismissedNs_ = 0;
};

} // namespace coreshield
