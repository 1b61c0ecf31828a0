#include "gui/session/lab_runner.h"

#include "gui/style/format.h"

namespace coreshield {

void LabRunner::start(std::chrono::seconds stepLength) {
    if (!session_.isIdle()) {
        return;
    }
    progress_ = {};
    failure_.reset();
    picked_ = session_.workload();
    session_.setActivity(Session::Activity::Lab, {cpu()});
    thread_ = std::jthread([this, stepLength, cpu = cpu()](const std::stop_token& stop) {
        const auto relay = [this](const auto& step) {
            QMetaObject::invokeMethod(this, step, Qt::QueuedConnection);
        };
        const lab::Experiment experiment{.cpu = cpu,
                                         .stepLength = stepLength,
                                         .authorize = [](const auto& request) { request(); },
                                         .onProgress =
                                             [&](const lab::Progress& progress) {
                                                 relay([this, progress] { onProgress(progress); });
                                             },
                                         .isCancelled = [&] { return stop.stop_requested(); }};
        relay([this, outcome = attempt([&] { return experiment.run(); })] { onEnd(outcome); });
    });
    Q_EMIT changed();
}

void LabRunner::cancel() {
    thread_.request_stop();
    Q_EMIT changed();
}

void LabRunner::onProgress(const lab::Progress& progress) {
    if (progress.spinner != progress_.spinner) { // So that the other pages follow the lab.
        session_.setWorkload(progress.spinner, QStringLiteral("lab-spinner"));
    }
    const bool isNews = progress.stage != progress_.stage;
    progress_ = progress;
    if (isNews) { // The figures are picked up at the session's ticks.
        Q_EMIT changed();
    }
}

void LabRunner::onEnd(const Result<lab::Findings>& outcome) {
    if (outcome.failedWith(ErrorKind::TryAgain)) {
        conclude(outcome); // The helper does not answer.
    } else {
        session_.refreshStatus([=, this] { conclude(outcome); });
    }
}

void LabRunner::conclude(const Result<lab::Findings>& outcome) {
    if (const Error* error = outcome.error()) {
        failure_ = *error;
        progress_ = {}; // Figures of a spoilt run would mislead.
    } else {
        progress_.findings = outcome.value();
    }
    const auto stat = TaskStat::read({picked_, picked_});
    session_.setWorkload(stat ? picked_ : 0, qt(stat.value_or(TaskStat{}).name));
    session_.setActivity(Session::Activity::None);
    Q_EMIT changed();
}

} // namespace coreshield
