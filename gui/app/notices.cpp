#include "gui/app/notices.h"

#include "gui/session/session.h"
#include "gui/style/format.h"
#include "gui/style/layout.h"
#include "gui/style/theme.h"
#include "gui/widgets/event_banner.h"

#include <QTimer>

namespace coreshield {

Notices::Notices(Session& session)
    : session_(session), failure_(new Banner("failure", theme::otherTasks)),
      news_(new Banner("news", theme::workload)), notice_(new Banner("notice", theme::caution)),
      events_(new EventBanner), newsTimer_(new QTimer(this)) {
    theme::fill(this, theme::column({failure_, news_, notice_, events_}))
        ->setSpacing(theme::spacing / 2);
    newsTimer_->setSingleShot(true);
    connect(newsTimer_, &QTimer::timeout, this, [this] {
        news_->setNotice({});
        refresh();
    });
    connect(failure_, &Banner::actionClicked, this, &Notices::clear);
    connect(news_, &Banner::actionClicked, this, &Notices::clear);
    connect(events_, &Banner::actionClicked, this, &Notices::refresh);
    connect(notice_, &Banner::actionClicked, this, [this] {
        if (session_.needsUnlock()) {
            notice_->setEnabled(false); // Until the answer comes.
            session_.watch(Prompt::IfNeeded);
        } else {
            dismissedNotice_ = notice_->text();
            refresh();
        }
    });
    connect(&session.link(), &HelperLink::linkChanged, this, [this] { notice_->setEnabled(true); });
    connect(&session, &Session::failed, this, &Notices::showFailure);
    connect(&session, &Session::workloadEnded, this, [this](const QString& news) {
        if (failure_->isHidden()) { // That may say how it ended.
            showNews(news);
        }
    });
    connect(&session, &Session::protectionLost, this, [this](const QString& text) {
        showFailure(text);
        failureIsLoss_ = true;
    });
    connect(&session, &Session::protectionMended, this, [this] {
        if (failureIsLoss_) {
            clear();
        }
    });
    connect(&session, &Session::stateChanged, this, &Notices::refresh);
    connect(&session, &Session::ticked, this, &Notices::refresh);
    refresh();
}

void Notices::showFailure(const QString& text) {
    failureIsLoss_ = false;
    news_->setNotice({});
    failure_->setNotice(text, tr("Dismiss"));
    refresh();
}

void Notices::showNews(const QString& text) {
    failure_->setNotice({});
    news_->setNotice(text, tr("Dismiss"));
    newsTimer_->start(std::chrono::seconds(8));
    refresh();
}

void Notices::clear() {
    showFailure({});
}

void Notices::refresh() {
    QStringList lines;
    if (const CpuSet away = session_.selection() - session_.machine().online; !away.empty()) {
        lines << tr("%1 went offline. That time is shown as offline until you select other CPUs.")
                     .arg(cpusText(away));
    }
    if (const auto& why = session_.whyNoEbpf()) {
        lines << tr("Showing counts from /proc, without tasks, times or ownership. %1")
                     .arg(qt(why->what()));
    }
    for (const Note& note : session_.status().unavailable) {
        if (note.id == feature::interruptSource || note.id == feature::rules) {
            lines << qt(note.text());
        }
    }
    if (session_.lostEvents() > 0) {
        lines << tr("Events were lost, so some figures are too low. Selecting fewer CPUs helps.");
    }
    const QString notice = lines.join(u'\n');
    notice_->setNotice(notice == dismissedNotice_ ? QString() : notice,
                       session_.needsUnlock() ? tr("&Unlock…") : tr("Dismiss"));
    events_->setEvents(session_.status().events);
    setHidden(failure_->isHidden() && news_->isHidden() && notice_->isHidden() &&
              events_->isHidden());
}

} // namespace coreshield
