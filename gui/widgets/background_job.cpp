#include "gui/widgets/background_job.h"

#include <QProgressBar>
#include <QTimer>

namespace coreshield {

void BackgroundJob::run(const QString& what, const Work& work, const std::function<void()>& done) {
    constexpr int steps = 1000;
    worker_ = {};
    delete dialog_;
    share_ = 0;
    dialog_ = new QProgressDialog(what, tr("Cancel"), 0, steps, window_);
    dialog_->setObjectName("job");
    dialog_->setWindowTitle(tr("Core Shield"));
    dialog_->reset(); // Or it would show itself.
    dialog_->setAutoReset(false);
    dialog_->setWindowModality(Qt::WindowModal);
    auto* bar = new QProgressBar;
    bar->setRange(0, steps);
    dialog_->setBar(bar);
    connect(dialog_, &QProgressDialog::canceled, this, &BackgroundJob::cancel);
    // The dialog's own setValue() would run the event loop from within.
    auto* timer = new QTimer(dialog_);
    connect(timer, &QTimer::timeout, dialog_, [this, bar] {
        bar->setValue(static_cast<int>(share_ * steps));
        dialog_->show();
    });
    timer->start(std::chrono::milliseconds(200));

    worker_ = std::jthread([=, this](const std::stop_token& stop) {
        const auto report = [&](double share) {
            share_ = share;
            if (stop.stop_requested()) {
                throw Error(ErrorKind::Cancelled, "Cancelled.");
            }
        };
        const auto conclude = [=, this, failure = failureOf(attempt([&] { work(report, stop); }))] {
            if (!stop.stop_requested()) {
                delete dialog_;
                failure ? Q_EMIT failed(*failure) : done();
            }
        };
        QMetaObject::invokeMethod(this, conclude, Qt::QueuedConnection);
    });
}

void BackgroundJob::cancel() {
    worker_.request_stop();
    for (QTimer* timer : dialog_->findChildren<QTimer*>()) {
        timer->stop();
    }
    dialog_->deleteLater();
    Q_EMIT cancelled();
}

} // namespace coreshield
