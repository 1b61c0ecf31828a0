#pragma once

#include "gui/session/session.h"
#include "tools/bench/benchmark.h"

namespace coreshield {

/// Runs a benchmark on a thread of its own, on the selected CPUs. Destroying it cancels.
class BenchRunner : public QObject {
    Q_OBJECT

public:
    explicit BenchRunner(Session& session) : session_(session) {}

    /// It fills in the plan's CPUs.
    void start(bench::Plan plan);
    void cancel() { thread_.request_stop(); }

    bool isRunning() const { return session_.activity() == Session::Activity::Benchmark; }
    const bench::Progress& progress() const { return progress_; }
    const bench::Results& results() const { return results_; }

Q_SIGNALS:
    void changed();

private:
    void show(const bench::Progress& progress, const bench::Results& results);
    void conclude(const Result<bench::Results>& outcome);

    Session& session_;
    bench::Progress progress_;
    bench::Results results_;
    std::jthread thread_;
};

} // namespace coreshield
