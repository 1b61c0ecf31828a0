#pragma once

#include "helper/service/observer.h"
#include "helper/service/tripwires.h"
#include "helper/service/worker.h"

namespace coreshield {

/// Runs every change of protection, and the upkeep between them, in turn on the worker. The
/// observer hears the result of each.
class Steward {
public:
    using Job = std::function<void(Protector&)>;

    Steward(EventLoop& loop, Observer& observer, const Path& journalFile);

    /// Takes over what an earlier helper left. It blocks, so that no call sees the state before.
    void adopt(const std::function<Pid(const std::string& busName)>& pidOf);

    void change(Job job, Worker::Completion done);
    /// Attaches the programs that `request` needs first. Throws if it cannot have them.
    void protect(const ProtectRequest& request, Job job, Worker::Completion done);
    /// For work that blocks, and is no change of protection.
    void runAside(Worker::Job job, Worker::Completion done) {
        worker_.post(std::move(job), std::move(done));
    }

    /// Throws if the queue is too long for one more request of a client.
    void requireRoom() const;

private:
    void scheduleUpkeep();
    void keepUp();

    Observer& observer_;
    std::optional<Protector> protector_; // Only jobs touch it.
    std::string whyNoProtector_;
    Worker worker_;
    EventLoop::Source& timer_;
    Tripwires tripwires_;
    unsigned rounds_ = 0;
    bool hasTripped_ = false;
    bool keepingUp_ = false;
    bool alarmed_ = false;
};

} // namespace coreshield
