#pragma once

#include "common/affinity.h"
#include "helper/ebpf/shield.h"
#include "helper/service/event_loop.h"
#include "helper/service/intruder_log.h"
#include "helper/service/subscribers.h"

namespace coreshield {

/// Keeps the eBPF programs attached while they are needed, and tells subscribers what they see.
class Observer {
public:
    Observer(EventLoop& loop, Bus& bus, Path intruderFile);

    /// Throws if the subscription cannot be had. Changes nothing.
    void check(const Caller& caller, const Interest& interest) const;
    /// Both take effect, and call `done`, right after the next sample. Samples cut at moments of a
    /// watcher's choosing would be a timeline, fine enough to show keystrokes.
    void subscribe(const Caller& caller, const Interest& interest,
                   std::function<void(const Result<>&)> done);
    void unsubscribe(const std::string& busName, std::function<void()> done);
    /// For a client that has left the bus.
    void forget(const std::string& busName);

    /// These bracket each change of protection. Attaching interrupts every CPU, so `beginChange`
    /// does it before the cores are taken, and nothing is attached or detached while any is held.
    void beginChange(bool willProtect);
    void endChange(Protections protections, const std::vector<Intruder>& evicted, bool wasProtect);

    void noteAdmitted(Pid pid) { intruders_.pardon(pid); }

    const Protections& protections() const { return protections_; }
    Status status() const;
    IntruderReport intruders();
    bool isIdle() const {
        return subscribers_.empty() && afterNextSample_.empty() && protections_.empty() &&
               changes_ == 0;
    }
    void saveIntruders();

private:
    /// An eBPF object, or the reason that the kernel gave for not having it.
    template <class Programs>
    struct Optional {
        void keep(bool needed, const Note& loss);

        std::optional<Programs> programs;
        std::optional<Note> whyNot;
    };

    void afterNextSample(const std::string& busName, std::function<void()> step);
    void reconfigure();
    void tick();
    void sendSamples();
    void collectIntruders();
    std::optional<Outcome> settle(Attempt& attempt) const;
    void checkStatus(bool lookForStrays);

    Subscribers subscribers_;
    std::multimap<std::string, std::function<void()>> afterNextSample_; // By bus name.
    EventLoop::Source& timer_;
    Path intruderFile_;
    IntruderLog intruders_;
    bool intrudersUnsaved_ = false;
    Optional<Monitor> monitor_;
    Optional<Shield> shield_;
    SelfPlacement placement_;
    Protections protections_;
    std::vector<Partition> partitions_;
    unsigned changes_ = 0;
    unsigned protectsUnderWay_ = 0;
    std::string fingerprint_;
    std::optional<std::string> stray_;
    std::uint64_t ticks_ = 0;
};

} // namespace coreshield
