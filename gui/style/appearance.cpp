#include "gui/style/appearance.h"

#include "gui/style/flat_style.h"
#include "gui/style/theme.h"

#include <QApplication>
#include <QDBusConnection>
#include <QDBusPendingReply>
#include <QToolTip>

namespace coreshield {
namespace {

constexpr const char* portal = "org.freedesktop.portal.Desktop";
constexpr const char* portalPath = "/org/freedesktop/portal/desktop";
constexpr const char* portalSettings = "org.freedesktop.portal.Settings";
constexpr const char* schemeGroup = "org.freedesktop.appearance";
constexpr const char* schemeKey = "color-scheme";

/// Looked at once: later the palette is Core Shield's own.
bool startedDark() {
    static const bool dark = theme::isDark(QApplication::palette());
    return dark;
}

} // namespace

/// Qt 6.4 knows only the palette, which GNOME leaves light. The portal knows the preference.
Appearance::Appearance() : desktopIsDark_(startedDark()) {
    QApplication::setStyle(new FlatStyle);
    setScheme(Scheme::System);

    QDBusConnection bus = QDBusConnection::sessionBus();
    bus.connect(portal, portalPath, portalSettings, "SettingChanged", this,
                SLOT(onSetting(QString, QString, QDBusVariant)));
    auto question = QDBusMessage::createMethodCall(portal, portalPath, portalSettings, "Read");
    auto* watcher =
        new QDBusPendingCallWatcher(bus.asyncCall(question << schemeGroup << schemeKey), this);
    connect(watcher, &QDBusPendingCallWatcher::finished, this, [this, watcher] {
        if (const QDBusPendingReply<QDBusVariant> reply = *watcher; reply.isValid()) {
            const QVariant value = reply.value().variant(); // Read wraps it twice.
            onSetting(schemeGroup, schemeKey,
                      value.canConvert<QDBusVariant>() ? value.value<QDBusVariant>()
                                                       : reply.value());
        }
    });
}

void Appearance::setScheme(Scheme scheme) {
    scheme_ = scheme;
    const QPalette palette =
        theme::palette(scheme == Scheme::System ? desktopIsDark_ : scheme == Scheme::Dark);
    QApplication::setPalette(palette);
    QToolTip::setPalette(palette);
}

void Appearance::onSetting(const QString& group, const QString& key, const QDBusVariant& value) {
    if (group == schemeGroup && key == schemeKey) {
        desktopIsDark_ = value.variant().toUInt() == 1; // 0 is no preference, and 2 is light.
        setScheme(scheme_);
    }
}

} // namespace coreshield
