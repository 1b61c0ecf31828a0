#pragma once

#include "gui/session/session.h"
#include "tools/lab/experiment.h"

namespace coreshield {

/// Runs the lab on a thread of its own, on the last of the selected CPUs. Destroying it cancels.
class LabRunner : public QObject {
    Q_OBJECT

public:
    explicit LabRunner(Session& session) : session_(session) {}

    Cpu cpu() const { return session_.selection().list().back(); }
    void start(std::chrono::seconds stepLength);
    void cancel();

    bool isRunning() const { return session_.activity() == Session::Activity::Lab; }
    bool isCancelling() const { return isRunning() && thread_.get_stop_token().stop_requested(); }
    bool isComplete() const {
        return !isRunning() && !failure_ && !progress_.findings.steps.empty();
    }
    const lab::Progress& progress() const { return progress_; }
    /// Why the last run ended early.
    const std::optional<Error>& failure() const { return failure_; }

Q_SIGNALS:
    void changed();

private:
    void onProgress(const lab::Progress& progress);
    void onEnd(const Result<lab::Findings>& outcome);
    void conclude(const Result<lab::Findings>& outcome);

    Session& session_;
    Pid picked_ = 0; // The workload that the spinner stands in for.
    lab::Progress progress_;
    std::optional<Error> failure_;
    std::jthread thread_;
};

} // namespace coreshield
