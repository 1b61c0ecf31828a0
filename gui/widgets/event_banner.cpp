#include "gui/widgets/event_banner.h"

#include "gui/style/format.h"
#include "gui/style/theme.h"

namespace coreshield {

EventBanner::EventBanner() : Banner("events", theme::hardIrqs) {
    connect(this, &Banner::actionClicked, this, [this] {
        dismissedNs_ = latestNs_;
        setNotice({});
    });
}

void EventBanner::setEvents(const std::vector<Event>& events) {
    constexpr int mostShown = 2;
    QStringList lines;
    for (const Event& event : events) {
        if (event.monotonicNs > dismissedNs_) {
            latestNs_ = event.monotonicNs;
            lines << clockText(event.unixMs) + QStringLiteral("  ") + qt(event.summary);
        }
    }
    setNotice(lines.last(std::min<qsizetype>(lines.size(), mostShown)).join(u'\n'), tr("Dismiss"));
}

} // namespace coreshield
