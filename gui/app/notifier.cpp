#include "gui/app/notifier.h"

#include "gui/session/session.h"
#include "gui/style/format.h"

#include <QDBusConnection>
#include <QDBusPendingReply>
#include <QGuiApplication>
#include <QWidget>

namespace coreshield {

Notifier::Notifier(Session& session, const QWidget& window, std::chrono::milliseconds quietPeriod)
    : window_(window) {
    for (Channel* channel : {&intruders_, &losses_}) {
        channel->quiet.setSingleShot(true);
        channel->quiet.setInterval(quietPeriod);
        connect(&channel->quiet, &QTimer::timeout, this, [this, channel] { flush(*channel); });
    }
    connect(&session, &Session::protectionLost, this,
            [this](const QString& why) { post(losses_, why); });
    connect(&session, &Session::intruded, this, [this, &session](const Intruder& intruder) {
        const QString name = qt(intruder.name);
        if (session.isIdle() && !announced_.contains(name)) {
            announced_ = announced_.size() < mostRemembered ? announced_ : QSet<QString>();
            announced_ << name;
            post(intruders_, name);
        }
    });
    connect(&session, &Session::stateChanged, this, [this, &session] {
        if (session.status().cpus.empty()) {
            announced_.clear();
        }
    });
}

void Notifier::post(Channel& channel, const QString& item) {
    if (enabled_ && !window_.isActiveWindow() && channel.waiting.size() < mostRemembered) {
        channel.waiting << item;
        if (!channel.quiet.isActive()) {
            flush(channel);
        }
    }
}

void Notifier::flush(Channel& channel) {
    const QStringList items = std::exchange(channel.waiting, {});
    if (items.isEmpty() || !enabled_) {
        return;
    }
    // A summary is plain text, and a body is markup. Strangers choose the names.
    const bool isLoss = &channel == &losses_;
    const QString summary =
        isLoss ? tr("A core has lost its protection") : tr("Kept off: %1").arg(listText(items, 3));
    const QString body =
        isLoss ? items.last()
               : tr("See Intruders in Core Shield, where you can also allow a program.");
    const QString application = QGuiApplication::desktopFileName();
    auto message = QDBusMessage::createMethodCall("org.freedesktop.Notifications",
                                                  "/org/freedesktop/Notifications",
                                                  "org.freedesktop.Notifications", "Notify");
    message << tr("Core Shield") << channel.shownId << application << summary
            << body.toHtmlEscaped().replace("&quot;", "\"") << QStringList()
            << QVariantMap{{"desktop-entry", application},
                           {"urgency", QVariant::fromValue<uchar>(isLoss ? 2 : 1)}}
            << -1;
    auto* watcher =
        new QDBusPendingCallWatcher(QDBusConnection::sessionBus().asyncCall(message), this);
    connect(watcher, &QDBusPendingCallWatcher::finished, this, [&channel, watcher] {
        const QDBusPendingReply<uint> reply = *watcher;
        channel.shownId = reply.isValid() ? reply.value() : 0;
        watcher->deleteLater();
    });
    channel.quiet.start();
}

} // namespace coreshield
