#pragma once

#include "base/error.h"
#include "base/files.h"
#include "helper/loop/event_loop.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace coreshield {

/// A thread that leaves all signals to the loop.
std::jthread startWithoutSignals(std::function<void(const std::stop_token&)> body);

/// Runs blocking jobs one after another on a thread of its own, so that the loop keeps answering.
class Worker {
public:
    using Job = std::function<void()>;
    /// Runs, and is destroyed, on the loop's thread. It gets what the job threw.
    using Completion = std::function<void(const Result<>&)>;

    explicit Worker(EventLoop& loop);

    void post(Job job, Completion completion);
    /// The jobs whose completion has not run yet.
    std::size_t backlog() const { return completions_.size(); }

private:
    void work(const std::stop_token& stop);
    void complete();

    std::deque<Completion> completions_;
    EventFd finished_;

    std::mutex mutex_; // Guards the next two.
    std::deque<Job> jobs_;
    std::deque<Result<>> outcomes_;
    std::condition_variable_any posted_;
    std::jthread thread_;
};

} // namespace coreshield
