#pragma once

#include <QWidget>

namespace coreshield {

class Banner;
class EventBanner;
class Session;

/// The banners above every page. It takes no room while there are none.
class Notices : public QWidget {
    Q_OBJECT

public:
    explicit Notices(Session& session);

    void showFailure(const QString& text);
    /// It takes the place of a failure, and goes by itself.
    void showNews(const QString& text);
    void clear();

private:
    void refresh();

    Session& session_;
    Banner* failure_;
    Banner* news_;
    Banner* notice_;
    EventBanner* events_;
    QTimer* newsTimer_;
    QString dismissedNotice_;
    bool failureIsLoss_ = false;
};

} // namespace coreshield
