#include "gui/widgets/event_banner.h"

#include "gui/widgets/theme.h"
#include "gui/wording.h"

namespace coreshield {

EventBanner::EventBanner(QWidget* parent) : Banner(theme::hardIrqs, parent) {
    connect(this, &Banner::actionClicked, this, [this] {
        dismissedMs_ = latestMs_;
        setNotice({});
    });
}

void EventBanner::setEvents(const std::vector<Event>& events) {
    constexpr int mostShown = 2;
    QStringList lines;
    for (const Event& event : events) {
        if (event.unixMs > dismissedMs_) {
            latestMs_ = event.unixMs;
            lines << clockText(event.unixMs) + QStringLiteral("  ") + qt(event.summary);
        }
    }
    setNotice(lines.last(std::min<qsizetype>(lines.size(), mostShown)).join(u'\n'), tr("Dismiss"));
}

} // namespace coreshield
