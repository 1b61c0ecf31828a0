#include "gui/session/bench_runner.h"

namespace coreshield {

void BenchRunner::start(bench::Plan plan) {
    if (!session_.isIdle()) {
        return;
    }
    plan.cpus = session_.selection();
    plan.reserved = session_.target();
    session_.setActivity(Session::Activity::Benchmark, plan.reserved);
    show({}, {});
    thread_ = std::jthread([this, plan](const std::stop_token& stop) {
        const auto relay = [this](const auto& step) {
            QMetaObject::invokeMethod(this, step, Qt::QueuedConnection);
        };
        const bench::Benchmark benchmark{
            .plan = plan,
            .authorize = [](const auto& request) { request(); },
            .onProgress =
                [&](const bench::Progress& progress, const bench::Results& results) {
                    relay([this, progress, results] { show(progress, results); });
                },
            .isCancelled = [&] { return stop.stop_requested(); }};
        relay([this, outcome = attempt([&] { return benchmark.run(); })] {
            session_.refreshStatus([this, outcome] { conclude(outcome); });
        });
    });
}

void BenchRunner::show(const bench::Progress& progress, const bench::Results& results) {
    progress_ = progress;
    results_ = results;
    Q_EMIT changed();
}

void BenchRunner::conclude(const Result<bench::Results>& outcome) {
    session_.setActivity(Session::Activity::None);
    show({}, outcome.valueOr({.failure = failureOf(outcome)}));
}

} // namespace coreshield
