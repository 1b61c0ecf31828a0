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
    /// A job follows the one before it at once, or only when the loop has completed that one.
    enum class Start : std::uint8_t { AtOnce, AfterCompletion };

    explicit Worker(EventLoop& loop);

    void post(Job job, Completion completion, Start start = Start::AtOnce);
    /// The jobs whose completion has not run yet.
    std::size_t backlog() const { return completions_.size(); }

private:
    struct Posted {
        Job job;
        Start start;
    };

    void work(const std::stop_token& stop);
    void complete();

    std::deque<Completion> completions_;
    EventFd finished_;

    std::mutex mutex_; // Guards the next two.
    std::deque<Posted> jobs_;
    std::deque<Result<>> outcomes_; // Each stays until its completion has run.
    std::condition_variable_any changed_;
    std::jthread thread_;
};

} // namespace coreshield
