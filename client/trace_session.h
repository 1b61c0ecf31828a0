#pragma once

#include "client/client.h"
#include "client/live_recording.h"

namespace coreshield {

/// A trace on a connection that its owner also uses for other calls. It never falls back to /proc.
class TraceSession {
public:
    explicit TraceSession(Client& client);

    /// Throws if the CPUs cannot be traced. Returns what the trace will lack. `checkpoint` is
    /// called while it waits, and can throw to give up.
    std::vector<Note> start(
        const CpuSet& cpus, Pid workload, const TraceOptions& options,
        const std::function<void()>& checkpoint = [] {});
    /// Takes in what has come. Returns early if `wakeFd` becomes readable.
    void pump(int wakeFd = -1);
    /// Takes in a last sample, up to this moment.
    void finish();
    /// `listener` gets each sample from now on.
    void onSample(std::function<void(const Sample&)> listener) {
        state_->listener = std::move(listener);
    }
    /// It gets what comes from now on, once it has begun.
    LiveRecording& recording() { return state_->recording; }
    /// As the trace began.
    const Status& status() const { return status_; }
    /// The first one stays.
    void noteFlaw(const std::string& text) { state_->noteFlaw(text); }

    /// Whether more samples will come.
    bool isLive() const { return state_->isLive; }
    const Sample& total() const { return state_->total; }
    /// Why the total may lack something that happened.
    const std::optional<std::string>& flaw() const { return state_->flaw; }

private:
    /// The client's callbacks can outlive this object.
    struct State {
        void add(const Sample& sample);
        void noteFlaw(const std::string& text) { flaw = flaw.value_or(text); }
        void endEarly(const std::string& why);

        std::function<void(const Sample&)> listener;
        LiveRecording recording;
        Sample total;
        std::optional<std::string> flaw;
        bool isLive = false;
    };

    Client& client_;
    Status status_;
    std::shared_ptr<State> state_ = std::make_shared<State>();
};

} // namespace coreshield
