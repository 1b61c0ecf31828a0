#pragma once

#include "helper/protection/protector.h"
#include "helper/service/gate.h"
#include "helper/service/observer.h"
#include "helper/service/worker.h"

namespace coreshield {

/// org.coreshield.Helper1: its methods, and when the helper starts and stops.
class Service {
public:
    explicit Service(const Path& runtimeFolder);

    /// Returns when idle or told to stop, with whether all went well.
    bool run();

private:
    using Call = sdbus::MethodCall;

    void subscribe(Call& call);
    void unsubscribe(Call& call);
    void status(Call& call);
    void intruders(Call& call);
    void protect(Call& call);
    void admit(Call& call);
    void release(Call& call);
    void endLeases(Call& call);

    /// Runs `job` on the worker, then updates the observer, then calls `done`.
    void change(bool isProtect, std::function<void(Protector&)> job, Worker::Completion done);
    /// The same for a call: `reply` runs on success, and a failure goes to the caller.
    void changeFor(const Call& call, bool isProtect, std::function<void(Protector&)> job,
                   std::function<void()> reply);
    void replyWithStatus(const Call& call, const Caller& caller) const;
    void endLeasesOf(const std::string& busName, const Worker::Completion& done);
    void adopt();
    void onCallerLeft(const std::string& busName);
    void exitIfIdle();
    void stop();
    void leaveBus();

    EventLoop loop_;
    Bus bus_;
    Gate gate_{bus_};
    Observer observer_;
    Protector protector_; // Only jobs touch it.
    Worker worker_{loop_};
    EventLoop::Source& idleTimer_;
    std::set<std::string> changers_; // Connections that have asked for a change.
    bool stopping_ = false;
    bool failed_ = false;
};

} // namespace coreshield
