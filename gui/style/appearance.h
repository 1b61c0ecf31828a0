#pragma once

#include <QDBusVariant>
#include <QObject>

namespace coreshield {

/// Light or dark: by choice, or else as the desktop has it, and when that changes.
class Appearance : public QObject {
    Q_OBJECT

public:
    enum class Scheme { System, Light, Dark };

    /// Installs the application's style, so it comes before any widget.
    Appearance();

    Scheme scheme() const { return scheme_; }
    void setScheme(Scheme scheme);

private Q_SLOTS:
    void onSetting(const QString& group, const QString& key, const QDBusVariant& value);

private:
    Scheme scheme_ = Scheme::System;
    bool desktopIsDark_;
};

constexpr auto namesOf(Appearance::Scheme /*tag*/) {
    return std::array{"system", "light", "dark"};
}

} // namespace coreshield
