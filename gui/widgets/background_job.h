#pragma once

#include "base/error.h"

#include <QPointer>
#include <QProgressDialog>
#include <thread>

namespace coreshield {

/// Runs long work on a thread. Unless it is done at once, a dialog shows how far it is, and can
/// cancel it. Destroying this object cancels too.
class BackgroundJob : public QObject {
    Q_OBJECT

public:
    /// Takes the share that is done, 0 to 1. It throws once the job has been cancelled.
    using Report = std::function<void(double)>;
    using Work = std::function<void(const Report&, const std::stop_token&)>;

    /// `window` may be null.
    explicit BackgroundJob(QWidget* window) : window_(window) {}
    ~BackgroundJob() override { delete dialog_; }

    /// It cancels an earlier one. `done` runs on this thread if the work succeeds.
    void run(const QString& what, const Work& work, const std::function<void()>& done);

Q_SIGNALS:
    void failed(const coreshield::Error& error);
    void cancelled();

private:
    void cancel();

    QWidget* window_;
    QPointer<QProgressDialog> dialog_;
    std::atomic<double> share_ = 0;
    std::jthread worker_;
};

} // namespace coreshield
