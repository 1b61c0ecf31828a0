#pragma once

#include "helper/loop/worker.h"
#include "helper/protection/exit_watcher.h"
#include "helper/protection/protector.h"

#include <list>

namespace coreshield {

/// Runs every change of protection, and the reconciler between them, in turn on the worker. It
/// keeps a copy of what the last job left, for the loop to read.
class ProtectionQueue {
public:
    using Job = std::function<void(Protector&)>;

    /// The eBPF programs that back protections up, and report on them.
    class Listener {
    public:
        virtual ~Listener() = default;
        /// What needsPrograms(), protectsUnderWay() or journal() give has changed.
        virtual void reconfigure() = 0;
        /// Throws if the request needs a program that the kernel has refused.
        virtual void require(const ProtectRequest& request) const = 0;
        virtual GuardReport onJobQueued() = 0;
        /// The last moment at which journal() is the old one. `isFresh`: nothing was protected.
        virtual void onJobEnding(bool isFresh) = 0;
        virtual void onJobEnded(News news, bool hasChanged) = 0;
    };

    struct Snapshot {
        Journal journal; // Of its ledgers, only who is pinned to one CPU.
        Health health;
        News news;
        std::uint64_t disturbances = 0;
    };

    ProtectionQueue(EventLoop& loop, const Path& journalFile);

    /// Takes over what an earlier helper left. It comes first, and blocks, so that no call sees the
    /// state before.
    void start(Listener& listener, const std::function<Pid(const std::string& busName)>& pidOf);

    void change(Job job, Worker::Completion done, Worker::Start start = Worker::Start::AtOnce);
    /// Attaching interrupts every CPU, so this does it before the cores are taken. Throws if the
    /// programs that `request` needs cannot be had.
    void protect(const ProtectRequest& request, Job job, Worker::Completion done);
    /// For work that blocks, and is no change of protection.
    void runAside(Worker::Job job, Worker::Completion done) {
        worker_.post(std::move(job), std::move(done));
    }
    /// Throws if the queue is too long for one more request of a client.
    void requireRoom() const;
    /// Keeps the programs attached, for a protection that a rule may make at any moment.
    void standBy(bool wanted);
    /// For when a task may have got onto a protected CPU.
    void reconcileSoon();

    const Snapshot& snapshot() const { return snapshot_; }
    const Journal& journal() const { return snapshot_.journal; }
    const std::list<ProtectRequest>& protectsUnderWay() const { return underWay_; }
    /// Those that are protected, or that a protect under way asks for.
    CpuSet foreseenCpus() const;
    bool needsPrograms() const {
        return !journal().protections.empty() || !underWay_.empty() || isStandingBy_;
    }
    /// Whether the worker has changed masks since the snapshot.
    bool isOutOfDate() const {
        return protector_ && protector_->disturbances() != snapshot_.disturbances;
    }
    bool isIdle() const { return !journal().isActive() && jobs_ == 0; }

private:
    void takeOver(Snapshot next);
    void scheduleRound();
    void reconcile();

    Listener* listener_ = nullptr;
    std::optional<Protector> protector_; // Only jobs touch it.
    std::string whyNoProtector_;
    Snapshot snapshot_;
    std::list<ProtectRequest> underWay_;
    Worker worker_;
    EventLoop::Source& timer_;
    ExitWatcher exits_;
    unsigned jobs_ = 0;
    unsigned rounds_ = 0;
    bool isStandingBy_ = false;
    bool hasSeenExit_ = false;
    bool isReconciling_ = false;
    bool alarmed_ = false;
};

} // namespace coreshield
