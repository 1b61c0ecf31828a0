#pragma once

#include "client/feed.h"

#include <QObject>
#include <deque>
#include <mutex>
#include <thread>

namespace coreshield {

/// The window's end of a Feed. The Feed has a thread of its own, so that neither the bus nor a
/// password prompt nor a long read of /proc can hold up the window.
class HelperLink : public QObject {
    Q_OBJECT

public:
    template <class T = std::monostate>
    using Done = Client::Done<T>;

    HelperLink();

    void watch(const CpuSet& cpus, Pid workload, Prompt prompt,
               const std::optional<TraceOptions>& trace, Prompt tracePrompt);
    void batchSamples(std::size_t count);

    /// Makes one of Client's calls: `call<Status>(done, &Client::status, prompt)`. `done` runs
    /// once, on this object's thread.
    template <class T = std::monostate>
    void call(std::type_identity_t<Done<T>> done, auto method, auto... arguments) {
        post([=, reply = std::make_shared<Reply<T>>(this, std::move(done))](Feed& feed) {
            const auto sent = attempt([&] {
                std::invoke(method, feed.client(), arguments...,
                            [reply](const Result<T>& result) { reply->send(result); });
            });
            if (const Error* error = sent.error()) {
                reply->send(*error);
            }
        });
    }

    /// Runs `job` on the feed's thread, and then `done` on this object's.
    template <class T>
    void compute(Done<T> done, const std::function<T()>& job) {
        post([job, reply = std::make_shared<Reply<T>>(this, std::move(done))](Feed&) {
            reply->send(attempt(job));
        });
    }

Q_SIGNALS:
    void sampled(const coreshield::Sample& sample);
    void statusChanged(const coreshield::Status& status);
    void intrudersChanged(const coreshield::IntruderReport& report);
    /// Why there are no eBPF samples; empty if there are.
    void linkChanged(const std::optional<coreshield::Error>& whyNot);
    /// Why the samples have no trace; empty if they have.
    void traceAnswered(const std::optional<coreshield::Error>& whyNot);

private:
    using Command = std::function<void(Feed&)>;

    /// A call that goes down with its connection is answered too, or the window would wait for
    /// ever.
    template <class T>
    class Reply {
    public:
        Reply(QObject* receiver, Done<T> done) : receiver_(receiver), done_(std::move(done)) {}
        Reply(const Reply&) = delete;
        Reply& operator=(const Reply&) = delete;
        ~Reply() { send(lostConnection()); }

        void send(const Result<T>& result) {
            if (done_) {
                QMetaObject::invokeMethod(
                    receiver_, [done = std::exchange(done_, {}), result] { done(result); },
                    Qt::QueuedConnection);
            }
        }

    private:
        QObject* receiver_;
        Done<T> done_;
    };

    static Error lostConnection();
    void post(Command command);
    void serve(const std::stop_token& stop);
    template <class Value>
    std::function<void(const Value&)> relay(void (HelperLink::*signal)(const Value&));

    std::mutex mutex_;
    std::deque<Command> commands_;
    EventFd wakeup_;
    std::jthread thread_;
};

} // namespace coreshield
