#include "client/feed.h"

#include "base/clock.h"
#include "base/translation.h"
#include "system/kernel_status.h"

#include <poll.h>

namespace coreshield {
namespace {

using namespace std::chrono_literals;

constexpr auto retryPeriod = 2s;
constexpr auto statusPeriod = 1s;

} // namespace

Feed::Feed(Listener listener, Reconnect reconnect)
    : listener_(std::move(listener)), reconnect_(reconnect) {}

Client& Feed::client() {
    if (!client_) {
        auto client = std::make_unique<Client>();
        client->listen(
            {.sample = [this](const Sample& sample) { deliver(sample); },
             .status =
                 [this](const Status& status) {
                     placement_.keepOff(cpus_); // A release can widen the mask.
                     listener_.status(status);
                 },
             .intruders = listener_.intruders,
             .helperLeft =
                 [this] {
                     if (subscribed_) {
                         onFailure({ErrorKind::NoHelper,
                                    translate("client", "The Core Shield helper has stopped.")});
                     }
                 }});
        client->batchSamples(samplesPerBatch_);
        client_ = std::move(client);
    }
    return *client_;
}

void Feed::watch(const CpuSet& cpus, Pid workload, Prompt prompt, std::optional<TraceOptions> trace,
                 Prompt tracePrompt) {
    trace_ = std::move(trace);
    cpus_ = cpus;
    workload_ = workload;
    placement_.keepOff(cpus);
    subscribe(prompt, tracePrompt);
}

void Feed::subscribe(Prompt prompt, Prompt tracePrompt) {
    nextRetry_.reset();
    const auto done = [this, request = ++latestRequest_](const Result<Status>& answer) {
        if (request == latestRequest_) {
            answeredRequest_ = request;
            onSubscribed(answer);
        } else if (answer.ok() && answeredRequest_ == latestRequest_) {
            nextRetry_ = Clock::now(); // Its password came late, and it has undone a later request.
        }
    };
    const auto traced = [=, this, request = latestRequest_](const Result<Status>& answer) {
        if (request == latestRequest_ && listener_.trace) {
            listener_.trace(failureOf(answer));
            if (!answer.ok() && answer.error()->kind() != ErrorKind::NoHelper) {
                client().subscribe(cpus_, workload_, prompt, done);
                return;
            }
        }
        done(answer);
    };
    try {
        if (trace_) {
            client().trace(cpus_, workload_, *trace_, tracePrompt, traced);
        } else {
            client().subscribe(cpus_, workload_, prompt, done);
        }
    } catch (const Error& error) {
        onFailure(error);
    }
}

void Feed::onSubscribed(const Result<Status>& answer) {
    if (const Error* error = answer.error()) {
        if (subscribed_) { // The helper still has the subscription that this was to replace.
            client().unsubscribe([](const Result<>&) {});
        }
        onFailure(*error);
        return;
    }
    if (!std::exchange(subscribed_, true)) {
        steal_ = StealMeter(); // Not what was taken during a prompt.
    }
    listener_.status(answer.value());
    if (const Note* why = answer.value().whyUnavailable(feature::monitor)) {
        fallback_.emplace();
        nextSample_ = Clock::now() + samplePeriod;
        listener_.link(Error(ErrorKind::Unsupported, why->text()));
    } else {
        fallback_.reset();
        listener_.link(std::nullopt);
    }
}

void Feed::onFailure(const Error& error) {
    subscribed_ = false;
    if (!fallback_) {
        fallback_.emplace();
        nextSample_ = Clock::now() + samplePeriod;
    }
    // The others take a person to put right, who then calls watch() again.
    if (reconnect_ == Reconnect::Always &&
        (error.kind() == ErrorKind::NoHelper || error.kind() == ErrorKind::LimitExceeded)) {
        nextRetry_ = Clock::now() + retryPeriod;
    }
    listener_.link(error);
}

void Feed::deliver(Sample sample) {
    steal_.addTo(sample, finishing_);
    listener_.sample(sample);
}

void Feed::batchSamples(std::size_t count) {
    samplesPerBatch_ = count;
    if (client_) {
        client_->batchSamples(count);
    }
}

void Feed::finish() {
    finishing_ = true;
    if (fallback_) {
        deliver(fallback_->sample(cpus_));
    } else if (std::exchange(subscribed_, false)) { // From here on the helper is free to exit.
        client().await(&Client::unsubscribe);
    }
}

void Feed::pump(int wakeFd) {
    // A limit of one period would end the wait just before each of the helper's samples.
    auto limit = subscribed_ ? 2 * samplePeriod : samplePeriod;
    if (fallback_) {
        limit = std::clamp(std::chrono::ceil<std::chrono::milliseconds>(nextSample_ - Clock::now()),
                           0ms, samplePeriod);
    }
    if (client_) {
        try {
            client_->pump(limit, wakeFd);
        } catch (const Error& error) {
            client_.reset();
            onFailure(error);
        }
    } else {
        pollfd wake{.fd = wakeFd, .events = POLLIN};
        poll(&wake, 1, static_cast<int>(limit.count()));
    }
    runTimers();
}

void Feed::runTimers() {
    const auto now = Clock::now();
    if (fallback_ && now >= nextSample_) {
        deliver(fallback_->sample(cpus_));
        // On a machine with hundreds of CPUs one read can outlast the period. Rest as long again.
        nextSample_ = now + std::max<Clock::duration>(samplePeriod, 2 * (Clock::now() - now));
    }
    if (!subscribed_ && now >= nextStatus_) {
        nextStatus_ = now + statusPeriod;
        listener_.status(statusFromKernel());
    }
    if (nextRetry_ && now >= *nextRetry_) {
        subscribe(Prompt::Never, Prompt::Never);
    }
}

} // namespace coreshield
