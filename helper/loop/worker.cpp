#include "helper/loop/worker.h"

#include <csignal>

namespace coreshield {

std::jthread startWithoutSignals(std::function<void(const std::stop_token&)> body) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); // The thread inherits it.
    std::jthread thread(std::move(body));
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return thread;
}

Worker::Worker(EventLoop& loop) {
    loop.onReadable(finished_.fd(), [this] { complete(); });
    thread_ = startWithoutSignals([this](const std::stop_token& stop) { work(stop); });
}

void Worker::post(Job job, Completion completion, Start start) {
    completions_.push_back(std::move(completion));
    const std::scoped_lock lock(mutex_);
    jobs_.push_back({std::move(job), start});
    changed_.notify_one();
}

void Worker::work(const std::stop_token& stop) {
    const auto canStart = [this] {
        return !jobs_.empty() && (jobs_.front().start == Start::AtOnce || outcomes_.empty());
    };
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, canStart)) {
        const Job job = std::move(jobs_.front().job);
        jobs_.pop_front();
        lock.unlock();
        Result<> outcome = attempt(job);
        lock.lock();
        outcomes_.push_back(std::move(outcome));
        finished_.notify();
    }
}

/// One at a time, since a completion may throw. The descriptor stays readable until none is left.
void Worker::complete() {
    std::unique_lock lock(mutex_);
    if (outcomes_.empty()) {
        finished_.clear();
        return;
    }
    const auto outcome = std::move(outcomes_.front());
    lock.unlock();
    const Completion completion = std::move(completions_.front());
    completions_.pop_front();
    const auto completed = attempt([&] { completion(outcome); });
    lock.lock();
    outcomes_.pop_front();
    changed_.notify_one();
    completed.value();
}

} // namespace coreshield
