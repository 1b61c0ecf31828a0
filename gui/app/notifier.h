#pragma once

#include <QSet>
#include <QTimer>

class QWidget;

namespace coreshield {

class Session;

/// Desktop notifications, while the window is not the active one. Of each kind there is at most one
/// in a quiet period; what comes meanwhile is told together at its end.
class Notifier : public QObject {
    Q_OBJECT

public:
    Notifier(Session& session, const QWidget& window,
             std::chrono::milliseconds quietPeriod = std::chrono::seconds(30));

    void setEnabled(bool enabled) { enabled_ = enabled; }

private:
    static constexpr qsizetype mostRemembered = 1000;

    struct Channel {
        QStringList waiting;
        QTimer quiet;
        uint shownId = 0; // The next one replaces it.
    };

    void post(Channel& channel, const QString& item);
    void flush(Channel& channel);

    const QWidget& window_;
    Channel intruders_;
    Channel losses_;
    QSet<QString> announced_; // A program that keeps trying is news once for each protection.
    bool enabled_ = true;
};

} // namespace coreshield
